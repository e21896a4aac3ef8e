package input

// maxDepth bounds the nesting of users' data. Belfry wraps it in envelopes and lists, which
// must stay within the 10,000 levels that encoding/json takes.
const maxDepth = 1000

// tooDeep takes valid JSON.
func tooDeep(raw []byte) bool {
	if len(raw) <= maxDepth {
		return false
	}
	depth, quoted := 0, false
	for i := 0; i < len(raw) && depth <= maxDepth; i++ {
		switch c := raw[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case quoted:
		case c == '[' || c == '{':
			depth++
		case c == ']' || c == '}':
			depth--
		}
	}
	return depth > maxDepth
}
