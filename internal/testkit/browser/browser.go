// Package browser drives Chromium for tests and benchmarks.
package browser

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"agentv/internal/testkit"
	"agentv/internal/value"
)

// Browser is one Chromium, which any number of tests may share.
type Browser struct{ ctx context.Context }

// Start starts the chromium on PATH, and stops it when the test and its subtests have ended.
func Start(t testing.TB) Browser {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(testkit.Need(t, "chromium")), chromedp.WindowSize(1280, 900), chromedp.DisableGPU,
		chromedp.StartTimeout(testkit.Patience), chromedp.WSURLReadTimeout(testkit.Patience), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	for _, flag := range []string{"disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync"} {
		options = append(options, chromedp.Flag(flag, true))
	}
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)
	testkit.Check(t, chromedp.Do(ctx))
	return Browser{ctx}
}

// Tab is a window with cookies of its own.
type Tab struct {
	ctx context.Context
	t   testing.TB
}

// NewTab opens one. An uncaught exception or a breach of the Content-Security-Policy in it fails the test.
func (b Browser) NewTab(t testing.TB) Tab {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(b.ctx, chromedp.WithNewBrowserContext())
	testkit.Check(t, chromedp.Do(ctx))
	messages, read := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(read)
		for message, err := range messages {
			if err != nil {
				return
			}
			if message.Type == chromedp.ConsoleException || strings.Contains(message.Text, "Content Security Policy") {
				t.Errorf("the page reported: %s", message.Text)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		<-read
	})
	return Tab{ctx, t}
}

// Do runs actions, or ends the test.
func (tab Tab) Do(actions ...chromedp.Action[chromedp.Void]) {
	tab.t.Helper()
	ctx, stop := context.WithTimeout(tab.ctx, testkit.Patience)
	defer stop()
	testkit.Check(tab.t, chromedp.Do(ctx, actions...))
}

// Open loads a page.
func (tab Tab) Open(url string) { tab.t.Helper(); tab.Do(chromedp.Navigate(url)) }

// Press types keys into whatever has the focus.
func (tab Tab) Press(keys string) { tab.t.Helper(); tab.Do(chromedp.KeyEvent(keys)) }

// Type replaces the text of the field that has the focus.
// A key that moved the focus there is in it too, since chromedp sends the character even when the page has cancelled it.
func (tab Tab) Type(text string) {
	tab.t.Helper()
	tab.Eval(`document.activeElement.value = ""`)
	tab.Press(text)
}

func (tab Tab) try(expression string) (any, error) {
	ctx, stop := context.WithTimeout(tab.ctx, testkit.Patience)
	defer stop()
	return chromedp.Run(ctx, chromedp.Evaluate[any](expression, chromedp.EvalAwaitPromise))
}

// Eval returns the value of a JavaScript expression, or of the promise that it gives.
func (tab Tab) Eval(expression string) any {
	tab.t.Helper()
	result, err := tab.try(expression)
	testkit.Check(tab.t, err)
	return result
}

// Await waits until an expression is true in a loaded page, across any change of page.
func (tab Tab) Await(expression string) {
	tab.t.Helper()
	for deadline := time.Now().Add(testkit.Patience); ; time.Sleep(25 * time.Millisecond) {
		holds, err := tab.try(`document.readyState === "complete" && !!(` + expression + `)`)
		if holds == true {
			return
		}
		if time.Now().After(deadline) {
			page, _ := tab.try(`location.href + "\n" + document.body.innerText.slice(0, 3000)`)
			tab.t.Fatalf("never true: %s (%v), on %v", expression, err, page)
		}
	}
}

// Find is the expression for the first visible element that matches a selector and shows a text.
func Find(selector, text string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%s)].find((e) => e.checkVisibility() && e.innerText.includes(%s))`, value.JSON(selector), value.JSON(text))
}

// Sees waits for such an element.
func (tab Tab) Sees(selector, text string) { tab.t.Helper(); tab.Await(Find(selector, text)) }

// Click waits for such an element and clicks it. It finds and clicks in one step, since a live page replaces its elements.
func (tab Tab) Click(selector, text string) {
	tab.t.Helper()
	tab.Await(`((e) => e && (e.click(), true))(` + Find(selector, text) + `)`)
}

// Fill waits for a field and sets its text.
func (tab Tab) Fill(selector, text string) {
	tab.t.Helper()
	tab.Await(fmt.Sprintf(`((e) => e && (e.value = %s, true))(document.querySelector(%s))`, value.JSON(text), value.JSON(selector)))
}
