package mqsc

const mostOffered = 3

// Nearest returns the few known names that are nearest to one that is not known, whatever their case.
// Only those count that visible allows, if it is not nil; it is asked about the near ones alone.
func Nearest(name string, known []string, visible func(string) bool) (nearest []string) {
	word, least := upper(name), min(2, len(name)/2)
	for _, candidate := range known {
		d := editDistance(word, upper(candidate), least)
		if d > least || visible != nil && !visible(candidate) {
			continue
		}
		if candidate == name {
			return nil
		}
		if d < least {
			nearest, least = nil, d
		}
		nearest = append(nearest, candidate)
	}
	nearest = sortedSet(nearest)
	return nearest[:min(len(nearest), mostOffered)]
}

// DidYouMean returns a question that offers some names, to follow an error's text, or "" if there are none.
func DidYouMean(names []string) string {
	if len(names) == 0 {
		return ""
	}
	return "; did you mean " + either(names) + "?"
}

// editDistance counts the letters added, dropped, changed or swapped with a neighbour that turn a into
// b. It gives up past limit, so that a long list of names is quickly searched.
func editDistance(a, b string, limit int) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	switch {
	case a == "" || b == "":
		return len(a) + len(b)
	case limit == 0 || max(len(a)-len(b), len(b)-len(a)) > limit:
		return limit + 1
	}
	rest := min(editDistance(a[1:], b, limit-1), editDistance(a, b[1:], limit-1), editDistance(a[1:], b[1:], limit-1))
	if len(a) > 1 && len(b) > 1 && a[0] == b[1] && a[1] == b[0] {
		rest = min(rest, editDistance(a[2:], b[2:], limit-1))
	}
	return 1 + rest
}
