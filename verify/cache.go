package verify

import (
	"reflect"
	"sync"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/internal/observed"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// maxCached bounds each part of the cache, in the bytes of the payloads that its
// launches came from. What is worked out from them is some ten times that.
const maxCached = 768 << 10

// A launchCache keeps the assessments of recent launches, since the runs in an
// audit mostly repeat a few. Those met once cannot push out those met again.
type launchCache struct {
	mu          sync.Mutex
	once, again launches
}

// launches starts afresh when it is full.
type launches struct {
	entries map[launchKey]cachedLaunch
	size    int
}

func (ls *launches) put(key launchKey, l cachedLaunch, size int) {
	if ls.size += size; ls.entries == nil || ls.size > maxCached {
		ls.entries, ls.size = map[launchKey]cachedLaunch{}, size
	}
	ls.entries[key] = l
}

// A launchKey only finds a candidate, which must then be equal in full.
type launchKey struct {
	hash             canon.Digest
	workspace, host  string
	uid              uint32
	watchedFileCount int
	stdio            [3]canon.Descriptor
}

type cachedLaunch struct {
	launch     *receipt.Launch
	assessment *profile.Assessment
	declared   *observed.Declared
}

func (c *launchCache) assess(p *profile.Profile, l *receipt.Launch, size int) cachedLaunch {
	key := launchKey{hash: l.Hash, workspace: l.Workspace, host: l.Machine.Name, uid: l.User.UID, watchedFileCount: len(l.Watched.Files)}
	copy(key.stdio[:], l.Spelling.Stdio)
	c.mu.Lock()
	again, once := c.again.entries[key], c.once.entries[key]
	c.mu.Unlock()
	if again.is(l) {
		return again
	}
	part := &c.again
	if !once.is(l) {
		own := *l // so as not to keep the rest of the receipt alive
		once, part = cachedLaunch{&own, p.Assess(&own), observed.Declare(&own)}, &c.once
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	part.put(key, once, size)
	return once
}

func (c cachedLaunch) is(l *receipt.Launch) bool { return c.launch != nil && sameLaunch(*c.launch, *l) }

// sameLaunch leaves the sandboxes to their hashes, which have been recomputed.
func sameLaunch(a, b receipt.Launch) bool {
	a.Sandbox = b.Sandbox
	return reflect.DeepEqual(&a, &b)
}
