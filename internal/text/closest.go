package text

// Closest returns the candidate that word is most likely a misspelling of, or
// "" if none is near.
func Closest(word string, candidates []string) string {
	best, limit := "", min(3, len(word)/3+1)
	for _, c := range candidates {
		if len(word) > len(c)+limit {
			continue
		}
		if d := editDistance(word, c); d <= limit {
			best, limit = c, d-1
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
