package httpclient

import (
	"net/http"
	"net/url"
)

// BasicAuth returns a new header for Request.Credentials. If the URL has a password, it holds that and the user.
func BasicAuth(u *url.URL) http.Header {
	request := http.Request{Header: http.Header{}}
	if password, given := u.User.Password(); given {
		request.SetBasicAuth(u.User.Username(), password)
	}
	return request.Header
}
