package reach

import (
	"strconv"
	"testing"
)

func TestNodeKeepsItsChildrenHoweverMany(t *testing.T) {
	var root node
	var mounts []*mount
	for i := range 3 * fewChildren {
		mounts = append(mounts, new(mount))
		root.enter(strconv.Itoa(i)).replace(mounts[i])
		for j, want := range mounts {
			if c := root.child(strconv.Itoa(j)); c == nil || c.mount != want || root.enter(strconv.Itoa(j)) != c {
				t.Fatalf("child %d of %d is lost", j, i+1)
			}
		}
	}
	over := new(mount)
	root.replace(over)
	for i, mt := range mounts {
		if mt.coveredBy != over || root.child(strconv.Itoa(i)) != nil {
			t.Errorf("child %d is not covered", i)
		}
	}
}
