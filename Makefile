# Everything here needs only Go and make, and installs what else it uses.

PREFIX ?= $(if $(filter 0,$(shell id -u)),/usr/local,$(HOME)/.local)
# Outside the home directory, since the tests also run these as another user.
TOOLS ?= /var/tmp/receipt-tools-$(shell id -u)
setup = TOOLS='$(TOOLS)' sh scripts/setup.sh
export PATH := $(TOOLS)/bin:$(TOOLS)/npm/node_modules/.bin:$(PATH):/usr/sbin:/sbin
# As the programs are released.
export CGO_ENABLED = 0

.PHONY: build install demo test test-race test-interop test-vm lint fuzz bench release clean

build:
	go build -trimpath -o bin/ ./cmd/receipt ./cmd/receipt-bwrap ./cmd/receipt-oci

install: build
	install -D -m 755 -t '$(DESTDIR)$(PREFIX)/bin' bin/receipt bin/receipt-bwrap bin/receipt-oci

demo: build
	@$(setup) bwrap
	@sh scripts/demo.sh

# Tests often wait, so one package more runs than there are cores. The longest start first.
# Here and in test-interop, vet would only repeat what lint does.
gotest = go test -vet=off -p $$(($$(nproc) + 1))
longest = ./cmd/internal/wrap ./cmd/receipt

test:
	@$(setup) test
	$(gotest) -timeout 30m $(longest) ./...

# The packages whose code or tests start a goroutine. Their tests drive the others from several at once.
concurrent = $(sort $(dir $(shell grep -rlE --include='*.go' --exclude-dir=testdata '^\s*go [a-z]|\.Go[^A-Za-z]' .)))

# Tests start themselves again hundreds of times, and each exit would sleep for a second.
test-race:
	@$(setup) test
	CGO_ENABLED=1 GORACE=atexit_sleep_ms=0 $(gotest) -race -short -timeout 30m $(longest) $(concurrent)

interop = go test -tags interop -run Interop -vet=off -timeout 60m
with_interop = $(sort $(dir $(shell grep -rl --include='*_test.go' '^func Test.*Interop' .)))
# Its crowd of clients would starve the tests beside it.
crowded = ./receipt/service/

test-interop:
	@$(setup) interop
	$(interop) -p 2 ./tools/release/ $(filter-out $(crowded),$(with_interop))
	$(interop) $(crowded)

test-vm:
	@$(setup) vm
	TOOLS='$(TOOLS)' sh scripts/vm/run.sh $(STAGES)

# With -trimpath, the libraries for other systems are compiled as for a release, and so only once.
lint:
	@$(setup) lint
	go vet -tags interop ./...
	go vet -tags manual ./cmd/receipt
	GOOS=darwin go vet -trimpath ./...
	GOOS=windows go vet -trimpath ./...
	golangci-lint run ./...

FUZZTIME ?= 10m
FUZZJOBS ?= $(shell nproc)
fuzz:
	sh scripts/fuzz.sh $(FUZZTIME) $(FUZZJOBS)

BENCH ?= .
bench:
	@$(setup) bench
	go test -run '^$$' -bench '$(BENCH)' -benchtime 1x -timeout 3h ./tools/bench

release:
	go run ./tools/release -o dist

clean:
	rm -rf bin dist
