package wire

import (
	"bytes"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/htmlindex"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentv/internal/httpclient"
	"agentv/internal/value"
)

// MediaType returns the response's Content-Type in lower case, without parameters.
func MediaType(response *httpclient.Response) string {
	mediaType, _, _ := strings.Cut(response.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(mediaType))
}

// Text returns the body as UTF-8, from its declared charset or byte order mark.
func Text(response *httpclient.Response) []byte {
	body, contentType := response.Body, response.Header.Get("Content-Type")
	if len(body) == 0 || (body[0] < utf8.RuneSelf && !strings.Contains(contentType, ";")) {
		return body
	}
	var decoder transform.Transformer = transform.Nop
	_, parameters, _ := mime.ParseMediaType(contentType)
	if charset, err := htmlindex.Get(parameters["charset"]); err == nil {
		decoder = charset.NewDecoder()
	}
	text, _, _ := transform.Bytes(unicode.BOMOverride(decoder), body) // decoders replace what they cannot read
	return text
}

// Decode returns the body as a value: parsed JSON, else its text; nil if it is empty.
// An HTML page, torn JSON and bytes that are not text are a *record.Fault.
func Decode(response *httpclient.Response) (any, error) {
	text := bytes.TrimSpace(Text(response))
	if len(text) == 0 {
		return nil, nil
	}
	parsed, err := value.Parse(text)
	switch {
	case err == nil:
		return parsed, nil
	case isHTML(response, text):
		return nil, Malformed("%s answered with an HTML page, not as an agent; check the URL, and whether it needs a login", Redact(response.URL))
	case meantAsJSON(response, text):
		return nil, Malformed("%s answered with broken JSON: %v", Redact(response.URL), err)
	case bytes.IndexByte(text, 0) >= 0 || !utf8.Valid(text):
		return nil, Malformed("%s answered with bytes that are not text in UTF-8 or a declared charset", Redact(response.URL))
	}
	return string(text), nil
}

// isHTML goes by the text too, because Flask and Express label every plain string as HTML.
func isHTML(response *httpclient.Response, text []byte) bool {
	text = bytes.TrimSpace(text)
	opensWithTag := bytes.HasPrefix(text, []byte("<"))
	if strings.Contains(MediaType(response), "html") && (bytes.Contains(text, []byte("</")) || (opensWithTag && bytes.HasSuffix(text, []byte(">")))) {
		return true
	}
	return opensWithTag && (strings.HasPrefix(http.DetectContentType(text), "text/html") || bytes.Contains(text[:min(len(text), 1024)], []byte("<html")))
}

// meantAsJSON tells torn JSON from prose that starts like it, such as "[1] Approved".
func meantAsJSON(response *httpclient.Response, text []byte) bool {
	declared := strings.Contains(MediaType(response), "json")
	switch text[0] {
	case '{':
		return true
	case '[':
		rest := bytes.TrimSpace(text[1:])
		return declared || len(rest) == 0 || strings.IndexByte(`{["`, rest[0]) >= 0
	}
	return declared && text[0] == '"'
}
