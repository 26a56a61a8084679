package seal

import (
	"crypto/ed25519"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"

	"github.com/secure-systems-lab/go-securesystemslib/dsse"

	"agentv/internal/record"
)

const (
	payloadType   = "application/vnd.in-toto+json"
	statementType = "https://in-toto.io/Statement/v1"
	predicateType = "urn:agentv:run:v1"
)

// statement is an in-toto statement about a run's cases.jsonl.
type statement struct {
	Type          string    `json:"_type"`
	Subject       []subject `json:"subject"`
	PredicateType string    `json:"predicateType"`
	Predicate     predicate `json:"predicate"`
}

type subject struct {
	Name   string            `json:"name"`
	Digest map[string]string `json:"digest"`
}

type predicate struct {
	record.Run
	Complete bool `json:"complete"`
	// Supersedes is the SHA-256 of the run's previous seal.
	Supersedes string `json:"supersedes,omitzero"`
}

func (s statement) casesDigest() string { return s.Subject[0].Digest["sha256"] }

func sign(key ed25519.PrivateKey, p predicate, casesDigest string) ([]byte, error) {
	payload, err := json.Marshal(statement{
		Type:          statementType,
		Subject:       []subject{{CasesFile, map[string]string{"sha256": casesDigest}}},
		PredicateType: predicateType,
		Predicate:     p,
	})
	if err != nil {
		return nil, err
	}
	encode := base64.StdEncoding.EncodeToString
	envelope, err := json.Marshal(dsse.Envelope{
		PayloadType: payloadType,
		Payload:     encode(payload),
		Signatures: []dsse.Signature{{
			KeyID: KeyID(publicHalf(key)),
			Sig:   encode(ed25519.Sign(key, dsse.PAE(payloadType, payload))),
		}},
	}, jsontext.WithIndent("  "))
	return append(envelope, '\n'), err
}

// ErrMalformed reports a file that is not one of our seals.
var ErrMalformed = errors.New("not an agentv seal")

// envelope is a seal that has been read but not checked.
type envelope struct {
	statement
	signed    []byte
	keyID     string
	signature []byte
}

func parseEnvelope(text []byte) (envelope, error) {
	var outer dsse.Envelope
	if err := json.Unmarshal(text, &outer, json.RejectUnknownMembers(true)); err != nil {
		return envelope{}, fmt.Errorf("%w: %w", ErrMalformed, err)
	}
	if outer.PayloadType != payloadType || len(outer.Signatures) != 1 {
		return envelope{}, ErrMalformed
	}
	strict := base64.StdEncoding.Strict()
	payload, payloadErr := strict.DecodeString(outer.Payload)
	signature, signatureErr := strict.DecodeString(outer.Signatures[0].Sig)
	e := envelope{signed: dsse.PAE(payloadType, payload), keyID: outer.Signatures[0].KeyID, signature: signature}
	if errors.Join(payloadErr, signatureErr, json.Unmarshal(payload, &e.statement)) != nil ||
		e.Type != statementType || e.PredicateType != predicateType || len(e.Subject) != 1 {
		return envelope{}, ErrMalformed
	}
	return e, nil
}

func (e envelope) checkSignature(trusted trust) error {
	key := trusted(e.keyID)
	if key == nil {
		return fmt.Errorf("the seal is %w (%.16q); if it is yours, name its public key with --key or put it in .aes/trusted", ErrUntrusted, e.keyID)
	}
	if !ed25519.Verify(key, e.signed, e.signature) {
		return fmt.Errorf("%w: the seal's signature does not hold", ErrTampered)
	}
	return nil
}
