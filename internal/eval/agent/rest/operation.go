package rest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"mime/multipart"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"agentv/internal/eval/agent/wire"
	"agentv/internal/schema"
	"agentv/internal/value"
)

const (
	jsonType      = "application/json"
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data"
	plainType     = "text/plain"
)

// operation is a POST. Its input is one value, which request splits between the query and the body.
type operation struct {
	url       *url.URL
	mediaType string
	plan      plan
	described bool // the document says what its fields are

	input      shape
	query      map[string]bool // the input's fields that are query parameters
	hasBody    bool
	checkBody  *schema.Schema // nil if there is nothing to check, as is checkQuery
	checkQuery *schema.Schema
	unchecked  error // why a schema could not be used
}

func bareOperation(u *url.URL) *operation {
	return &operation{url: u, mediaType: jsonType, hasBody: true, plan: plan{guessed: true, slots: []slot{{path: value.Path{"task_description"}}}}}
}

func (d *spec) operation(r route, u *url.URL, names string) *operation {
	op := &operation{url: u, query: map[string]bool{}}
	mediaType, body := d.body(r)
	inBody := d.shape(body).properties
	parameters := d.parameters(r, "query")
	// What the agent's URL already gives is left as it is.
	maps.DeleteFunc(parameters, func(name string, _ map[string]any) bool { return u.Query().Has(name) })
	for name := range parameters {
		op.query[name] = inBody[name] == nil
	}
	query := asObject(parameters)
	op.input = d.shape(query, body)
	op.plan, op.described = op.input.plan(names), len(op.input.properties) > 0
	op.mediaType, op.hasBody = cmp.Or(mediaType, jsonType), mediaType != ""
	var bodyErr, queryErr error
	if body != nil {
		op.checkBody, bodyErr = d.compile(body)
	}
	if len(parameters) > 0 {
		op.checkQuery, queryErr = d.compile(query)
	}
	op.unchecked = cmp.Or(bodyErr, queryErr)
	return op
}

// inputs is the shape of a route's query and body together.
func (d *spec) inputs(r route) shape {
	_, body := d.body(r)
	return d.shape(asObject(d.parameters(r, "query")), body)
}

// body returns the best media type that a route takes, and its schema. The type is empty if it takes no body.
func (d *spec) body(r route) (mediaType string, bodySchema any) {
	for _, parameter := range d.parameters(r, "body") { // Swagger 2.0
		return jsonType, parameter["schema"]
	}
	if form := d.parameters(r, "formData"); len(form) > 0 {
		if consumes := slices.Concat(list(r.own["consumes"]), list(d.root["consumes"])); len(consumes) > 0 && consumes[0] == multipartType {
			return multipartType, asObject(form)
		}
		return formType, asObject(form)
	}
	content := object(d.follow(r.own["requestBody"])["content"])
	for _, wanted := range []string{jsonType, "+json", "*", formType, multipartType, plainType} {
		for _, declared := range slices.Sorted(maps.Keys(content)) {
			if mediaType, _, _ = strings.Cut(strings.ToLower(declared), ";"); !strings.HasSuffix(mediaType, wanted) {
				continue
			}
			if strings.Contains(mediaType, "*") {
				mediaType = jsonType
			}
			if bodySchema = object(content[declared])["schema"]; bodySchema == nil && mediaType == plainType {
				bodySchema = map[string]any{"type": "string"}
			}
			return mediaType, bodySchema
		}
	}
	return "", nil
}

// asObject describes parameters as the properties of one object.
func asObject(parameters map[string]map[string]any) map[string]any {
	properties, required := map[string]any{}, []any{}
	for name, parameter := range parameters {
		if properties[name] = parameter["schema"]; properties[name] == nil {
			properties[name] = parameter // in Swagger 2.0 a parameter is its own schema
		}
		if parameter["required"] == true {
			required = append(required, name)
		}
	}
	return map[string]any{"properties": properties, "required": required}
}

// addIDs copies from a paused reply the ids that the operation asks for.
func (op *operation) addIDs(input map[string]any, paused *message) {
	for name := range op.input.properties {
		if id := paused.layers.first(foldKey(name)); input[name] == nil && isID(name) && isScalar(id.value) {
			input[name] = id.value
		}
	}
}

// request checks the input against the contract and encodes it.
func (op *operation) request(input any) (wire.Request, error) {
	request := wire.Request{Method: http.MethodPost, URL: op.url}
	body, query := op.split(input)
	if op.checkQuery != nil {
		if err := op.checkQuery.Validate(query); err != nil {
			return request, fmt.Errorf("in its query, %w", err)
		}
	}
	if op.checkBody != nil {
		if err := op.checkBody.Validate(body); err != nil {
			return request, err
		}
	}
	if len(query) > 0 {
		extended := *op.url
		extended.RawQuery = strings.TrimPrefix(extended.RawQuery+"&"+formOf(query).Encode(), "&")
		request.URL = &extended
		if !op.hasBody && len(object(body)) == 0 {
			return request, nil
		}
	}
	contentType, encoded, err := encodeBody(op.mediaType, body)
	if request.Body = encoded; contentType != jsonType {
		request.Header = http.Header{"Content-Type": {contentType}}
	}
	return request, err
}

func (op *operation) split(input any) (body any, query map[string]any) {
	whole, isObject := input.(map[string]any)
	if len(op.query) == 0 || !isObject {
		return input, nil
	}
	rest, query := maps.Clone(whole), map[string]any{}
	for name, onlyThere := range op.query {
		if whole[name] != nil {
			query[name] = whole[name]
		}
		if onlyThere {
			delete(rest, name)
		}
	}
	return rest, query
}

func encodeBody(mediaType string, body any) (contentType string, encoded []byte, err error) {
	switch {
	case mediaType == plainType:
		return plainType + "; charset=utf-8", []byte(value.Text(body)), nil
	case mediaType != formType && mediaType != multipartType:
		return mediaType, value.JSON(body), nil
	case object(body) == nil:
		return "", nil, errors.New("a form needs an object of fields, not " + value.Kind(body))
	case mediaType == formType:
		return formType, []byte(formOf(object(body)).Encode()), nil
	}
	var buffer bytes.Buffer
	writer, form := multipart.NewWriter(&buffer), formOf(object(body))
	for _, name := range slices.Sorted(maps.Keys(form)) {
		for _, text := range form[name] {
			err = errors.Join(err, writer.WriteField(name, text))
		}
	}
	err = errors.Join(err, writer.Close())
	return writer.FormDataContentType(), buffer.Bytes(), err
}

// formOf repeats a name for each item of a list, and writes an object as JSON.
func formOf(input map[string]any) url.Values {
	form := url.Values{}
	for name, v := range input {
		items, isList := v.([]any)
		if !isList && v != nil {
			items = []any{v}
		}
		for _, item := range items {
			form.Add(name, value.Text(item))
		}
	}
	return form
}
