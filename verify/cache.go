package verify

import (
	"reflect"
	"sync"

	"github.com/sandbox-receipt/receipt/canon"
	"github.com/sandbox-receipt/receipt/receipt"
	"github.com/sandbox-receipt/receipt/verify/internal/observed"
	"github.com/sandbox-receipt/receipt/verify/profile"
)

// maxCached bounds the cache, in the mounts, files and variables that it holds.
const maxCached = 1 << 14

// A launchCache keeps the assessments of recent launches, since the runs in an
// audit mostly repeat a few.
type launchCache struct {
	mu      sync.Mutex
	entries map[launchKey]cachedLaunch
	weight  int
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

func (c *launchCache) assess(p *profile.Profile, l *receipt.Launch) cachedLaunch {
	key := launchKey{hash: l.Hash, workspace: l.Workspace, host: l.Machine.Name, uid: l.User.UID, watchedFileCount: len(l.Watched.Files)}
	copy(key.stdio[:], l.Spelling.Stdio)
	c.mu.Lock()
	cached, ok := c.entries[key]
	c.mu.Unlock()
	if ok && sameLaunch(*cached.launch, *l) {
		return cached
	}
	own := *l // so as not to keep the rest of the receipt alive
	cached = cachedLaunch{&own, p.Assess(&own), observed.Declare(&own)}
	weight := 1 + len(l.Sandbox.Filesystem) + len(l.Sandbox.Env) + len(l.Sandbox.SealedEnv) + len(l.Watched.Files) + len(l.Watched.Mounts)

	c.mu.Lock()
	defer c.mu.Unlock()
	if c.weight += weight; c.entries == nil || c.weight > maxCached {
		c.entries, c.weight = map[launchKey]cachedLaunch{}, weight
	}
	c.entries[key] = cached
	return cached
}

// sameLaunch leaves the sandboxes to their hashes, which have been recomputed.
func sameLaunch(a, b receipt.Launch) bool {
	a.Sandbox = b.Sandbox
	return reflect.DeepEqual(&a, &b)
}
