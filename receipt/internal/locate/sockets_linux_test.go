package locate_test

import "testing"

func TestSocketsThatAToolWorksOut(t *testing.T) {
	t.Parallel()
	newWorld(t).closesSockets("$H/.local/state/watchman/ada-state/sock", "$H/.tool/a/b/sock")
}
