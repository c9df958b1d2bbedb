package procfs

import (
	"strconv"
	"strings"
)

// A Stat is a part of /proc/PID/stat.
type Stat struct {
	// State is a letter, such as "S" for one that sleeps.
	Name, State string
	Parent      int
	// Started tells the process from all others that had its id since the machine booted.
	Started string
}

// StatOf reports false if /proc does not show that process.
func StatOf(pid int) (Stat, bool) {
	stat, _ := Read("/proc/" + strconv.Itoa(pid) + "/stat")
	return parseStat(stat)
}

// parseStat reads fields 2 to 4, and 22. The name may hold anything.
func parseStat(stat string) (Stat, bool) {
	from, to := strings.IndexByte(stat, '('), strings.LastIndexByte(stat, ')')
	fields := strings.Fields(stat[to+1:])
	if from < 0 || to < from || len(fields) < 20 {
		return Stat{}, false
	}
	parent, err := strconv.Atoi(fields[1])
	return Stat{stat[from+1 : to], fields[0], parent, fields[19]}, err == nil
}
