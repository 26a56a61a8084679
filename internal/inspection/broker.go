package inspection

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	mqtt "github.com/eclipse/paho.mqtt.golang"

	"agentv/internal/httpclient"
	"agentv/internal/inspection/outcome"
)

const (
	// inboxSize bounds the events that are stored in one commit.
	inboxSize      = 256
	reconnectWait  = time.Second
	refusedGrant   = 0x80
	answerDeadline = 10 * time.Second
)

// broker is the MQTT connection. An event is acknowledged only once it is in the store.
type broker struct {
	service  *Service
	settings *brokerSettings
	client   mqtt.Client
	state    *dependency
	inbox    chan arrival
	stopped  chan struct{}
}

type arrival struct {
	trigger *outcome.Trigger // nil for a payload without a run id
	ack     func()           // nil at QoS 0, so that a large payload is not held
}

func (s *Service) newBroker(ctx context.Context, settings *brokerSettings) (*broker, error) {
	b := &broker{
		service: s, settings: settings, state: &dependency{name: "broker", needed: true, log: s.log},
		inbox: make(chan arrival, inboxSize), stopped: make(chan struct{}),
	}
	options, scheme := mqtt.NewClientOptions(), "tcp://"
	if err := b.chooseClientID(ctx, options); err != nil {
		return nil, err
	}
	if settings.tls != nil {
		config, err := settings.tls.Config()
		if err != nil {
			return nil, fmt.Errorf("MQTT: %w", err)
		}
		scheme = "tls://"
		options.SetTLSConfig(config)
	}
	options.AddBroker(scheme + net.JoinHostPort(strings.Trim(settings.host, "[]"), strconv.Itoa(settings.port))).
		SetUsername(settings.username).SetPassword(settings.password).
		SetProtocolVersion(4).SetKeepAlive(settings.keepAlive).SetConnectTimeout(answerDeadline).SetWriteTimeout(answerDeadline).
		SetCleanSession(false).SetAutoAckDisabled(true).
		SetConnectRetry(true).SetConnectRetryInterval(reconnectWait).SetMaxReconnectInterval(5 * reconnectWait).
		// What the broker kept for this session arrives before Subscribe returns.
		SetDefaultPublishHandler(b.receive).
		SetReconnectingHandler(func(_ mqtt.Client, options *mqtt.ClientOptions) {
			s.complain(ctx, "check the MQTT client id", b.chooseClientID(ctx, options))
		}).
		SetOnConnectHandler(b.subscribe).SetConnectionNotificationHandler(b.notice)
	b.client = mqtt.NewClient(options)
	return b, nil
}

// chooseClientID gives each replica an id of its own, since two clients with one id evict each other.
func (b *broker) chooseClientID(ctx context.Context, options *mqtt.ClientOptions) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	id := b.settings.clientID
	number, err := b.service.ledger.Seat(ctx, "MQTT client "+id)
	if number > 0 {
		id += "-" + strconv.Itoa(number)
	}
	if err == nil && id != options.ClientID {
		options.SetClientID(id)
	}
	return err
}

// run stores events until ctx ends. Those that it has not acknowledged by then, the broker sends again.
func (b *broker) run(ctx context.Context) {
	defer close(b.stopped)
	b.client.Connect()
	disconnected := make(chan struct{})
	context.AfterFunc(ctx, func() {
		b.client.Disconnect(250)
		close(disconnected)
	})
	for {
		select {
		case first := <-b.inbox:
			b.store(ctx, first)
		case <-disconnected:
			// The broker has already forgotten an event of QoS 0, so none is left in the inbox.
			if len(b.inbox) == 0 {
				return
			}
		}
	}
}

func (b *broker) notice(client mqtt.Client, notification mqtt.ConnectionNotification) {
	var reason error
	switch n := notification.(type) {
	case mqtt.ConnectionNotificationFailed:
		reason = n.Reason
	case mqtt.ConnectionNotificationLost:
		reason = errors.Join(errors.New("the connection was lost"), n.Reason)
	}
	// Notifications come from goroutines of their own, so one may be out of date.
	if reason != nil && !client.IsConnectionOpen() {
		b.state.set(reason)
	}
}

func (b *broker) subscribe(client mqtt.Client) {
	for client.IsConnectionOpen() {
		token := client.Subscribe(b.settings.topic, byte(b.settings.qos), nil)
		err := await(context.Background(), token)
		if err == nil {
			for _, granted := range token.(*mqtt.SubscribeToken).Result() {
				if granted == refusedGrant {
					err = fmt.Errorf("the broker refuses the subscription to %s", b.settings.topic)
				}
			}
		}
		if b.state.set(err); err == nil {
			return
		}
		time.Sleep(reconnectWait)
	}
}

func await(ctx context.Context, token mqtt.Token) error {
	ctx, cancel := context.WithTimeout(ctx, answerDeadline)
	defer cancel()
	select {
	case <-token.Done():
		return token.Error()
	case <-ctx.Done():
		return errors.New("the broker did not answer in time")
	}
}

func (b *broker) receive(_ mqtt.Client, message mqtt.Message) {
	var next arrival
	if message.Qos() > 0 {
		next.ack = message.Ack
	}
	if trigger, err := parseEvent(message.Payload(), b.settings.maxPayload, b.service.secrets); err == nil {
		next.trigger = &trigger
	} else {
		b.service.metrics.events.WithLabelValues("unusable").Inc()
		b.service.log.Warn("an event was dropped", "topic", message.Topic(), "bytes", len(message.Payload()), "reason", err)
	}
	select {
	case b.inbox <- next:
	case <-b.stopped:
	}
}

// store commits what is waiting, and then acknowledges it in order.
func (b *broker) store(ctx context.Context, first arrival) {
	batch := []arrival{first}
	for len(b.inbox) > 0 && len(batch) < inboxSize {
		batch = append(batch, <-b.inbox)
	}
	var triggers []outcome.Trigger
	for _, next := range batch {
		if next.trigger != nil {
			triggers = append(triggers, *next.trigger)
		}
	}
	for len(triggers) > 0 {
		added, err := b.service.ledger.Accept(context.WithoutCancel(ctx), triggers)
		if b.service.health.store.set(err); err == nil {
			b.service.metrics.events.WithLabelValues("accepted").Add(float64(added))
			b.service.metrics.events.WithLabelValues("repeated").Add(float64(len(triggers) - added))
			b.service.queued.raise()
			break
		}
		if httpclient.Sleep(ctx, storeRetryWait) != nil {
			return
		}
	}
	for _, next := range batch {
		if next.ack != nil {
			next.ack()
		}
	}
}

func (b *broker) publish(ctx context.Context, topic string, body []byte) error {
	if !b.client.IsConnectionOpen() {
		return errors.New("the broker is not connected")
	}
	return await(ctx, b.client.Publish(topic, 1, false, body))
}
