package console

import (
	"net/http"
	"net/url"
	"strings"

	"agentv/internal/app"
)

// maxReplyBytes is the API's limit too.
const maxReplyBytes = 64 << 10

func (c *console) pausesPage(r *http.Request) (reply, error) {
	waiting, err := c.runs.Pauses(r.Context(), r.FormValue("run"))
	shown := min(len(waiting), pageSize)
	return page{name: "pauses", Section: "pauses", Title: "Pauses", Refresh: whileRunning, Data: struct {
		Waiting []app.PendingPause
		More    int
	}{waiting[:shown], len(waiting) - shown}}, err
}

func (c *console) answerPause(r *http.Request) (reply, error) {
	response := strings.TrimSpace(typed(r, "response"))
	if len(response) > maxReplyBytes {
		return nil, app.Inputf("a reply has at most %d bytes; go back to shorten it", maxReplyBytes)
	}
	back := Address{&url.URL{Path: "/pauses", RawQuery: r.URL.RawQuery}}.With()
	return redirect{to: back}, c.runs.Resolve(r.Context(), r.PathValue("id"), r.PostFormValue("action"), response)
}

// typed returns a text area's content with the line ends that were typed, rather than those of forms.
func typed(r *http.Request, name string) string {
	return strings.ReplaceAll(r.PostFormValue(name), "\r\n", "\n")
}
