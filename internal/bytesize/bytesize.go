// Package bytesize writes amounts of memory for people.
package bytesize

import "strconv"

// Format rounds down to a tenth of the unit, so that the figure shown passes as a min_memory.
func Format(bytes uint64) string {
	if bytes == 0 {
		return "-"
	}
	unit, size := "GiB", uint64(1<<30)
	if bytes < 1<<20 {
		unit, size = "KiB", 1<<10
	} else if bytes < 1<<30 {
		unit, size = "MiB", 1<<20
	}
	tenths := bytes/size*10 + bytes%size*10/size
	return strconv.FormatFloat(float64(tenths)/10, 'f', -1, 64) + " " + unit
}
