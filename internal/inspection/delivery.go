package inspection

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"agentv/internal/httpclient"
	"agentv/internal/inspection/ledger"
)

const (
	firstRetry   = 500 * time.Millisecond
	longestRetry = 30 * time.Second
)

// courier empties one channel of the outbox.
type courier struct {
	channel string
	send    func(context.Context, *ledger.Message) error
	posted  signal
}

func (s *Service) newCouriers() (couriers []*courier) {
	tickets := s.settings.tickets
	if tickets.webhook != nil {
		couriers = append(couriers, &courier{"webhook", s.sendWebhook, newSignal()})
	}
	if tickets.topic != "" {
		send := func(ctx context.Context, m *ledger.Message) error {
			return s.broker.publish(ctx, tickets.topic, m.Body)
		}
		couriers = append(couriers, &courier{"mqtt", send, newSignal()})
	}
	return couriers
}

// deliver tries each message until it is taken. One that is refused holds up no other.
func (s *Service) deliver(ctx context.Context, c *courier) {
	s.complain(ctx, "resume deliveries", s.ledger.Hasten(ctx, c.channel))
	for ctx.Err() == nil {
		message, err := s.ledger.TakeMessage(ctx, c.channel, 2*answerDeadline)
		if s.complain(ctx, "read the outbox", err); message == nil {
			c.posted.wait(ctx, firstRetry)
			continue
		}
		// A send that is under way is seen through, so that stopping does not repeat a ticket.
		sending, cancel := withGrace(ctx)
		if err = c.send(sending, message); err == nil {
			s.complain(sending, "note a delivery", s.ledger.Delivered(sending, message))
		} else {
			wait := min(firstRetry<<min(message.Tries-1, 10), longestRetry)
			s.log.Warn("a ticket was not taken", "channel", c.channel, "id", message.ID, "tries", message.Tries, "next_in", wait, "reason", err)
			s.complain(sending, "postpone a delivery", s.ledger.Postpone(sending, message, wait))
			c.posted.wait(ctx, firstRetry/5) // a receiver that is down is not sent the whole outbox at once
		}
		cancel()
	}
}

// sendWebhook signs as Standard Webhooks does.
func (s *Service) sendWebhook(ctx context.Context, m *ledger.Message) error {
	ctx, cancel := context.WithTimeout(ctx, answerDeadline)
	defer cancel()
	target, timestamp := s.settings.tickets.webhook, strconv.FormatInt(time.Now().Unix(), 10)
	signature := hmac.New(sha256.New, s.settings.tickets.secret)
	fmt.Fprintf(signature, "%s.%s.%s", m.ID, timestamp, m.Body)
	credentials := httpclient.BasicAuth(target)
	credentials.Set("Webhook-Signature", "v1,"+base64.StdEncoding.EncodeToString(signature.Sum(nil)))
	var sent exchanges
	response, err := s.outside.Do(ctx, httpclient.Request{
		Method: http.MethodPost, URL: target, Body: m.Body, Credentials: credentials, Retry: httpclient.Retry{Tries: 1}, Observer: &sent,
		Header: http.Header{"Content-Type": {"application/json"}, "Webhook-Id": {m.ID}, "Webhook-Timestamp": {timestamp}},
	})
	switch {
	case sent.redirected:
		return errors.New("the receiver redirects; set TICKET_WEBHOOK_URL to its final address")
	case response == nil:
		return err
	case response.Status/100 != 2:
		return fmt.Errorf("HTTP %d", response.Status)
	}
	return nil
}

// exchanges notices a redirect. A sign-in page would otherwise answer 200 to a ticket that nobody got.
type exchanges struct{ redirected bool }

func (e *exchanges) Sent(*http.Request, []byte) {}

func (e *exchanges) Received(response *httpclient.Response, _ error) {
	e.redirected = e.redirected || (response != nil && response.Status/100 == 3)
}
