package framework

import "testing"

func TestOnlyANearAddressDefaultsToPlainHTTP(t *testing.T) {
	for address, scheme := range map[string]string{
		"127.0.0.1:2024": "http://", "localhost/v1": "http://", "[::1]:80": "http://", "10.0.0.7:8000": "http://",
		"crew:8000": "http://", "host.docker.internal:8000": "http://", "user:pass@localhost": "http://", "crew/?next=http://x": "http://",
		"api.example.com/v1": "https://", "example.com:8443": "https://", "203.0.113.9": "https://", "[2001:db8::1]": "https://",
		"crew:443": "https://", "localhost.example.com": "https://", "localhost:x@example.com": "https://",
		"http://example.com": "", "https://localhost": "",
	} {
		if got := WithScheme(address); got != scheme+address {
			t.Errorf("%s became %s", address, got)
		}
	}
}

func TestDoubtIsNoApproval(t *testing.T) {
	for reply, want := range map[string]bool{
		"Yes": true, "y": true, " OK. ": true, "Yes, go ahead.": true, "Go ahead": true, "APPROVED": true, "true": true,
		"Looks good to me": true, "Auto-approved (CI-Override): Stop the line?": true,
		"": false, "No": false, "Not approved": false, "Yes, but only 30": false, "OK, don’t do it": false, "go away": false,
		"yesterday's order": false, "Maybe": false, "false": false, "Sure?": false, "Approve what?": false,
	} {
		if Approves(reply) != want {
			t.Errorf("%q: want %v", reply, want)
		}
	}
}
