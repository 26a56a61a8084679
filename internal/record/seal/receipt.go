package seal

import (
	"context"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"agentv/internal/record"
	"agentv/internal/record/store"
)

// A receipt signs the cases that are stored in one transaction: the signer's public key,
// the signature, then each case's digest. It is kept on the case with the lowest ordinal,
// so a reader that goes in order meets it before the cases that it covers.
const receiptHeaderSize = ed25519.PublicKeySize + ed25519.SignatureSize

type digest = [sha256.Size]byte

// ErrTampered reports stored records that are not what was signed.
var ErrTampered = errors.New("the stored records were changed")

func newReceipt(key ed25519.PrivateKey, run record.Run, cases []store.Case) []byte {
	digests := make([]byte, 0, len(cases)*sha256.Size)
	for _, c := range cases {
		d := caseDigest(c)
		digests = append(digests, d[:]...)
	}
	return slices.Concat(publicHalf(key), ed25519.Sign(key, receiptMessage(run, digests)), digests)
}

// receiptMessage ties the cases to their run and to what the run says of itself,
// none of which a seal protects until the run ends.
func receiptMessage(run record.Run, digests []byte) []byte {
	message := appendFields([]byte("agentv receipt v1"), run.ID, string(run.Kind), run.Name, run.Agent, run.GitCommit, run.Fingerprint, run.Nonce)
	if run.Kind != record.InspectionRun { // whose plan grows with each retry
		message = binary.AppendVarint(message, int64(run.Planned))
	}
	return append(message, digests...)
}

func caseDigest(c store.Case) (d digest) {
	hash := sha256.New()
	columns := binary.AppendVarint(make([]byte, 0, 128), int64(c.Ordinal))
	hash.Write(appendFields(columns, c.ScenarioID, string(c.Verdict), string(c.FailureCode)))
	hash.Write(c.Record)
	hash.Sum(d[:0])
	return d
}

func appendFields(message []byte, fields ...string) []byte {
	for _, field := range fields {
		message = append(binary.AppendUvarint(message, uint64(len(field))), field...)
	}
	return message
}

// contents is what a seal says about a run's records.
type contents struct {
	sha256 string // of cases.jsonl
	totals record.Totals
}

// readContents checks every stored case against its receipt.
func readContents(ctx context.Context, db store.Reader, run record.Run, trusted trust) (contents, error) {
	var totals record.Totals
	file := sha256.New()
	awaited := map[digest]bool{} // signed, and not yet met
	for c, err := range db.Cases(ctx, run.ID, store.CaseFilter{}) {
		if err != nil {
			return contents{}, err
		}
		if len(c.Receipt) > 0 {
			digests, err := openReceipt(c, run, trusted)
			if err != nil {
				return contents{}, err
			}
			for d := range slices.Chunk(digests, sha256.Size) {
				awaited[digest(d)] = true
			}
		}
		d := caseDigest(c)
		if !awaited[d] {
			return contents{}, fmt.Errorf("%w: case %d is not what was signed", ErrTampered, c.Ordinal)
		}
		delete(awaited, d)
		totals.Add(c.Verdict)
		file.Write(c.Record)
		file.Write([]byte{'\n'})
	}
	if len(awaited) > 0 {
		return contents{}, fmt.Errorf("%w: %d signed cases are gone", ErrTampered, len(awaited))
	}
	return contents{hex.EncodeToString(file.Sum(nil)), totals}, nil
}

// ErrUntrusted reports a signature by a key that the verifier does not hold.
var ErrUntrusted = errors.New("signed by a key that is not trusted")

func openReceipt(c store.Case, run record.Run, trusted trust) (digests []byte, err error) {
	if size := len(c.Receipt) - receiptHeaderSize; size > 0 && size%sha256.Size == 0 {
		key, signature := ed25519.PublicKey(c.Receipt[:ed25519.PublicKeySize]), c.Receipt[ed25519.PublicKeySize:receiptHeaderSize]
		if !key.Equal(trusted(KeyID(key))) {
			return nil, fmt.Errorf("case %d is %w (%s); if it is yours, put its public key in .aes/trusted", c.Ordinal, ErrUntrusted, KeyID(key))
		}
		if digests = c.Receipt[receiptHeaderSize:]; ed25519.Verify(key, receiptMessage(run, digests), signature) {
			return digests, nil
		}
	}
	return nil, fmt.Errorf("%w: the signature of case %d does not hold", ErrTampered, c.Ordinal)
}
