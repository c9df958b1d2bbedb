#!/bin/sh
# Runs as root in the guest of scripts/vm/run.sh, and reports on its second serial port.
set -eu
[ -f /opt/tests/stages ] || { echo "this changes the machine: run it with make test-vm" >&2 && exit 2; }
exec >/dev/ttyS1 2>&1

stages=$(cat /opt/tests/stages)
pattern=$(cat /opt/tests/pattern)
failed=

# as USER OPTION... COMMAND... runs a command in a service of its own, with options of systemd-run.
as() {
	user=$1
	shift
	systemd-run --quiet --wait --pipe --collect --uid="$user" --working-directory=/ -p OOMPolicy=continue \
		-E SANDBOXTEST_BIN=/opt/tests -E SANDBOXTEST_HOST=scratch "$@" </dev/null 2>&1
}

# check TITLE TESTS USER OPTION... runs the wrapper's tests that match, as that user alone.
check() {
	title=$1 tests=${pattern:-$2} user=$3 began=$(date +%s)
	shift 3
	[ "$user" = root ] && only=root || only=user
	# Through a pipe, since a service may not inherit a file.
	{ as "$user" "$@" /opt/tests/wrap.test -test.v -test.short -test.parallel=1 -test.timeout=20m -test.run="^Test($tests)/^$only\$" || true; } | cat >/tmp/log
	passed=$(grep -c "^ *--- PASS: .*/$only " /tmp/log || true)
	if grep -qx PASS /tmp/log && [ "$passed" -gt 0 ]; then
		echo "ok    $title: $passed passed, $(grep -c -e '--- SKIP' /tmp/log) skipped, $(($(date +%s) - began)) s"
	else
		grep -v '^=== ' /tmp/log | head -n 200
		echo "FAIL  $title"
		failed=yes
	fi
}

# fact TITLE COMMAND... checks what a stage takes for granted.
fact() {
	title=$1
	shift
	"$@" >/dev/null && echo "ok    $title" && return
	echo "FAIL  $title"
	failed=yes
}

cgroup() {
	fallocate -l 512M /swap && chmod 600 /swap && mkswap -q /swap && swapon /swap
	fact "swap gets around memory.max alone" as root -p MemoryMax=50M dd if=/dev/zero of=/dev/null bs=100M count=1 status=none

	# Each has 1 GiB to begin with, in a cgroup that the sandbox leaves.
	tests='Limit(Memory|PIDs|Time)|Cgroup' by=RECEIPT_TEST_LIMITS_BY=cgroup
	check "a scope of the system's systemd, as root" "$tests" root -E $by -p MemoryMax=1G
	mkdir -p /run/systemd/system/session-.scope.d
	printf '[Scope]\nMemoryMax=1G\n' >/run/systemd/system/session-.scope.d/memory.conf
	systemctl daemon-reload
	check "a scope of the user's systemd, from a login session" "$tests" login -E $by -p PAMName=login
	# shellcheck disable=SC2016 # The service's shell expands it.
	echo 'cd "/sys/fs/cgroup$(cut -d: -f3 /proc/self/cgroup)" && echo +memory >../cgroup.subtree_control &&
		echo 1G >memory.max && cd / && exec "$@"' >/tmp/bounded
	check "a delegated cgroup, with no systemd of the user's" "$tests" worker -E $by -p Delegate=yes -p DelegateSubgroup=main sh /tmp/bounded
	loginctl enable-linger login
	systemctl start user@1000.service
	check "a scope of the user's systemd, from a service" 'LimitMemory' login -E $by
	check "a user with no cgroup" 'Limit(Memory|PIDs|ByRlimit)' worker -E RECEIPT_TEST_LIMITS_BY=rlimit
	swapoff /swap
}

# What holds under every policy. The tests that need strace cannot run under all.
anywhere='HostPolicy|LimitMemory|DiesWithTheCaller|BwrapItselfGetsNothing|StreamsCannotBeReopened'

# Debian's kernel lacks Ubuntu's kernel.apparmor_restrict_unprivileged_userns, and has
# the mediation that it rests on. So a profile stands in: it allows all but a new user
# namespace, and lets a program that has a profile of its own change to that.
apparmor() {
	apparmor_parser -r <<-'END'
		abi <abi/4.0>,
		profile restricted flags=(attach_disconnected,mediate_deleted) {
		  capability, network, unix, ptrace, signal, mqueue, io_uring, mount, umount, pivot_root, dbus,
		  file rwlkm /{**,},
		  pix /**,
		  deny userns,
		}
	END
	check "AppArmor, with no profile for bwrap" HostPolicy worker -p AppArmorProfile=restricted -E RECEIPT_TEST_OBSERVED=blocked
	# This is the fix that doctor prints on Ubuntu.
	profile=/usr/share/apparmor/extra-profiles/bwrap-userns-restrict
	apparmor_parser -r $profile
	check "AppArmor, with bwrap-userns-restrict" HostPolicy worker -p AppArmorProfile=restricted
	# On Ubuntu the wrapper has no profile, and so may change to bwrap's even with no_new_privs.
	check "AppArmor, with bwrap-userns-restrict and an unconfined wrapper" "$anywhere|Observation|Terminal|OwnTerminal\$|KeyIsMasked|LostMaskFails" \
		login -p PAMName=login -E RECEIPT_TEST_LIMITS_BY=cgroup
	apparmor_parser -R $profile
}

# The package's unit and scripts, with a caller in a login session.
service() {
	install /opt/tests/receipt /usr/bin
	install -m 644 /opt/tests/receipt.service /usr/lib/systemd/system
	echo '_receipt:x:900:900::/home/someone:/bin/sh' >>/etc/passwd
	echo '_receipt:x:900:' >>/etc/group
	fact "the package takes over nobody's account" sh -c '! sh /opt/tests/postinst configure 2>&1'
	sed -i 's|/home/someone:/bin/sh|/var/lib/receipt:/usr/sbin/nologin|' /etc/passwd
	sh /opt/tests/postinst configure
	fact "the unit is off until it is enabled" test "$(systemctl is-enabled receipt) $(systemctl is-active receipt)" = "disabled inactive"
	systemctl enable --quiet --now receipt
	fact "the unit starts, and listens" timeout 120 sh -c 'until [ -S /run/receipt/socket ]; do sleep 0.2; done'
	fact "it has CAP_SETUID and CAP_SETGID alone" test "$(grep -c '^Cap.*00000000000000c0$' "/proc/$(systemctl show -P MainPID receipt)/status")" = 5

	install -d -o login /home/login/project
	through="receipt run --service /run/receipt/socket --preset strict" session="-p PAMName=login --working-directory=/home/login/project"
	# shellcheck disable=SC2086 # They are lists of words.
	{
		said=$(as login $session $through -o run.json --limit pids=50 id -u || true)
		fact "a command runs as its caller, with no warning: $said" test "$said" = 1000
		fact "its receipt passes under the service's key" receipt verify /home/login/project/run.json --profile preset:strict --key /var/lib/receipt/receipt.pub
		fact "the user cannot read the key" test "$(as login cat /var/lib/receipt/receipt.key | grep -c 'Permission denied')" = 1
		fact "a confined unit is refused" test "$(as login $session -p NoNewPrivileges=yes $through true | grep -c 'inside a sandbox')" = 1
		said=$(as login $session $through -o limited.json --limit cpu=50% --limit memory=40MiB dd if=/dev/zero of=/tmp/f bs=1M count=60 || true)
		fact "a cgroup holds its limits: $said" test "$(echo "$said" | grep -c 'stopped by its memory limit')" = 1
		fact "its receipt says so" test "$(receipt show /home/login/project/limited.json | grep -c 'cpu.*cgroup')" = 1
		as login $session $through sh -c 'touch began; sleep 1000' | cat >/dev/null &
	}
	fact "a second command begins" timeout 120 sh -c 'until [ -e /home/login/project/began ]; do sleep 0.2; done'
	user=/sys/fs/cgroup/system.slice/receipt.service/user-1000
	fact "the user has a share of memory and tasks" test "$(cat $user/memory.max)" -gt 0 -a "$(cat $user/pids.max)" -gt 0 -a "$(cat $user/pids.current)" -gt 3
	fact "the user cannot change it" test "$(as login sh -c "echo max >$user/pids.max" | grep -c 'Permission denied')" = 1
	systemctl kill --kill-whom=main --signal=KILL receipt
	wait
	# shellcheck disable=SC2086,SC2016 # They are lists of words, and for another shell.
	{
		fact "the unit starts again after a kill" timeout 120 sh -c 'until [ "$(journalctl -u receipt | grep -c "listening on")" = 2 ]; do sleep 1; done'
		fact "and nothing of the sandbox is left" test ! -e $user
		as login $session $through sh -c 'touch again; sleep 1000' | cat >/dev/null &
	}
	fact "a third command begins" timeout 120 sh -c 'until [ -e /home/login/project/again ]; do sleep 0.2; done'
	sh /opt/tests/prerm remove
	wait
	fact "stopping the unit ends it, on record" test "$(receipt list --state /var/lib/receipt | grep -c unfinished)" = 2
	fact "the log is whole" as _receipt receipt log check --state /var/lib/receipt
	[ -z "$failed" ] || journalctl -u receipt --no-pager | tail -n 20
}

# yama LEVEL ROOT USER takes the method of observation that each must get.
yama() {
	sysctl -q kernel.yama.ptrace_scope="$1"
	check "Yama $1, as root" 'HostPolicy|LimitMemory' root -E RECEIPT_TEST_OBSERVED="$2" -E RECEIPT_TEST_LIMITS_BY=cgroup
	check "Yama $1, as a user" "$anywhere|LimitPIDs|ContentThroughDescriptor" worker -E RECEIPT_TEST_OBSERVED="$3" -E RECEIPT_TEST_LIMITS_BY=rlimit
}

echo "Linux $(uname -r), $(bwrap --version), $(systemctl --version | head -n 1)"
systemctl start dbus systemd-logind systemd-user-sessions
printf 'login:x:1000:1000::/home/login:/bin/sh\nworker:x:1001:1001::/home/worker:/bin/sh\n' >>/etc/passwd
printf 'login:*:1::::::\nworker:*:1::::::\n' >>/etc/shadow
printf 'login:x:1000:\nworker:x:1001:\n' >>/etc/group
install -d -o login /home/login
install -d -o worker /home/worker

# Yama's last level cannot be left.
for stage in ${stages:-cgroup apparmor service yama0 yama1 yama2 yama3}; do
	case $stage in
	cgroup | apparmor | service) $stage ;;
	yama0 | yama1) yama "${stage#yama}" ptrace ptrace ;;
	yama2) yama 2 ptrace block-fd ;;
	yama3) yama 3 block-fd block-fd ;;
	*) fact "there is a stage $stage" false ;;
	esac
done
[ -n "$failed" ] || echo "every stage passed"
stty sane </dev/ttyS1 # It waits for the output to drain.
