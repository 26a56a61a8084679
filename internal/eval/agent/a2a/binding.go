package a2a

import (
	"cmp"
	"net/http"
	"net/url"

	"agentv/internal/eval/agent/framework"
	"agentv/internal/eval/agent/wire"
	"agentv/internal/value"
)

const (
	current, legacy   = "1.0", "0.3"
	jsonRPC, httpJSON = "JSONRPC", "HTTP+JSON"
	eventStream       = "text/event-stream"
)

// binding is one of the card's interfaces. It writes requests; task.apply reads the replies of all alike.
type binding struct {
	url           *url.URL
	name, version string
	tenant        string
	streams       bool
}

// fill gives a message its role and its parts: the text, and data unless that is nil.
func (b *binding) fill(message object, text string, data any) {
	if _, isObject := data.(object); data != nil && !isObject && b.version == legacy {
		data = object{"value": data} // 0.3 takes only objects
	}
	textPart, dataPart, partsKey := object{"text": text}, object{"data": data}, "parts"
	message["role"] = "ROLE_USER"
	switch {
	case b.version == legacy && b.name == jsonRPC:
		message["role"], message["kind"], textPart["kind"], dataPart["kind"] = "user", "message", "text", "data"
	case b.version == legacy:
		dataPart, partsKey = object{"data": dataPart}, "content"
	}
	var parts list
	if text != "" || data == nil {
		parts = append(parts, textPart)
	}
	if data != nil {
		parts = append(parts, dataPart)
	}
	message[partsKey] = parts
}

func (b *binding) send(message object) wire.Request {
	params := object{"message": message}
	if b.version == legacy {
		params["configuration"] = object{"blocking": true} // 1.0 blocks by default
	}
	method, legacyMethod, route := "SendMessage", "message/send", "message:send"
	if b.streams {
		method, legacyMethod, route = "SendStreamingMessage", "message/stream", "message:stream"
	}
	request := wire.Request{URL: b.url, Header: b.header()}
	if b.name == jsonRPC {
		request.Body = b.call(method, legacyMethod, params)
	} else {
		request.URL, request.Body = b.route(route), value.JSON(params)
	}
	if b.streams {
		request.Header.Set("Accept", eventStream)
	}
	return request
}

func (b *binding) get(id string) wire.Request {
	request := framework.Poll(b.url)
	request.Header = b.header()
	if b.name == jsonRPC {
		request.Body = b.call("GetTask", "tasks/get", object{"id": id})
	} else {
		request.URL = b.route("tasks/" + wire.PathSegment(id))
	}
	return request
}

func (b *binding) header() http.Header { return http.Header{"A2a-Version": {b.version}} }

func (b *binding) call(method, legacyMethod string, params object) []byte {
	if b.version == legacy {
		method = legacyMethod
	} else if b.tenant != "" {
		params["tenant"] = b.tenant
	}
	return value.JSON(object{"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
}

func (b *binding) route(path string) *url.URL {
	prefix := wire.PathSegment(b.tenant)
	if b.version == legacy {
		prefix = "v1"
	}
	root := *b.url
	root.Path = cmp.Or(root.Path, "/")
	return root.JoinPath(prefix, path)
}
