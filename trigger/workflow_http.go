package trigger

import (
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/belfry/belfry/trigger/input"
)

const (
	maxHeaders     = 64
	maxHeaderBytes = 8 << 10
)

func checkURL(text string, problems *input.Problems) {
	const field, example = "target.url", "write it as https://host/path"
	parsed, err := url.Parse(text)
	switch {
	case err != nil:
		problems.Add(field, "it is not a URL", example)
	case parsed.Scheme != "http" && parsed.Scheme != "https":
		problems.Add(field, "it does not begin with http:// or https://", example)
	case parsed.Hostname() == "":
		problems.Add(field, "it has no host", example)
	case strings.Contains(parsed.RawQuery, " "):
		problems.Add(field, "its query holds a space", "write the space as %20")
	case parsed.User != nil:
		problems.Add(field, "it holds credentials, which viewers could read", "send them in an Authorization header")
	case parsed.Port() != "" && !isPort(parsed.Port()):
		problems.Add(field, "its port is out of range", "use 1 to 65535")
	}
}

func isPort(text string) bool {
	port, err := strconv.ParseUint(text, 10, 16)
	return err == nil && port > 0
}

func checkHeaders(headers map[string]string, problems *input.Problems) {
	if len(headers) > maxHeaders {
		problems.Add("target.headers", fmt.Sprintf("there are %d", len(headers)), fmt.Sprintf("use at most %d", maxHeaders))
		return
	}
	seen := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(headers)) {
		field, lower, value := "target.headers."+name, strings.ToLower(name), headers[name]
		switch {
		case !httpguts.ValidHeaderFieldName(name):
			problems.Add(field, "it is not a header name", "use letters, digits and hyphens")
		case isReservedHeader(lower):
			problems.Add(field, "Belfry sets this header", "remove it")
		case seen[lower] != "":
			problems.Add(field, "it is the same header as "+seen[lower], "keep one of them")
		case value == Redacted:
			refuseRedacted(field, problems)
		default:
			CheckHeaderValue(field, value, problems)
		}
		seen[lower] = name
	}
}

// CheckHeaderValue refuses a value that cannot be sent in a header.
func CheckHeaderValue(field, value string, problems *input.Problems) {
	if !httpguts.ValidHeaderFieldValue(value) {
		problems.Add(field, "the value holds a line break or control character, which a header cannot carry", "remove it")
	}
	if len(value) > maxHeaderBytes {
		problems.Add(field, "the value is too long for a header", fmt.Sprintf("keep it within %d bytes", maxHeaderBytes))
	}
}

func isReservedHeader(lower string) bool {
	switch lower {
	case "webhook-id", "webhook-timestamp", "webhook-signature",
		"content-length", "transfer-encoding", "connection", "upgrade", "trailer":
		return true
	}
	return strings.HasPrefix(lower, "belfry-")
}
