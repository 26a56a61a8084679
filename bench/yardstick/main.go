// Yardstick is what the benchmarks measure against. It uses loopback only and ends by itself.
//
//	yardstick serve PORT    an agent: /fast, /slow (200 ms) and /large (256 KB)
//	yardstick load URL N    a bare client: N requests, 64 at a time, checked and not stored
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	concurrency = 64
	lifetime    = time.Hour
)

func main() {
	time.AfterFunc(lifetime, func() { log.Fatal("left running for too long") })
	var err error
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "serve":
		err = serve(args[1])
	case len(args) == 3 && args[0] == "load":
		err = load(args[1], args[2])
	default:
		err = errors.New("usage: yardstick serve PORT | load URL N")
	}
	if err != nil {
		log.Fatal(err)
	}
}

type task struct {
	Text string `json:"task_description"`
}

type decision struct {
	Status string `json:"status"`
	Output string `json:"output"`
}

func serve(port string) error {
	routes := http.NewServeMux()
	routes.Handle("POST /fast", agent(0, ""))
	routes.Handle("POST /slow", agent(200*time.Millisecond, ""))
	routes.Handle("POST /large", agent(0, strings.Repeat(" with the terms.", 256<<10/16)))
	return http.ListenAndServe("127.0.0.1:"+port, routes)
}

func agent(thinking time.Duration, padding string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var asked task
		if err := json.NewDecoder(r.Body).Decode(&asked); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		time.Sleep(thinking)
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(decision{"completed", "approved: " + asked.Text + padding}) // the client may have gone
	}
}

func load(url, count string) error {
	n, err := strconv.ParseInt(count, 10, 64)
	if err != nil {
		return err
	}
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: concurrency}}
	var sent atomic.Int64
	var group errgroup.Group
	for range concurrency {
		group.Go(func() (err error) {
			for i := sent.Add(1); i <= n && err == nil; i = sent.Add(1) {
				err = request(client, url, i)
			}
			return err
		})
	}
	return group.Wait()
}

func request(client *http.Client, url string, i int64) error {
	response, err := client.Post(url, "application/json", bytes.NewReader(fmt.Appendf(nil, `{"task_description":"loan request %d"}`, i)))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	var got decision
	if err == nil {
		err = json.Unmarshal(body, &got)
	}
	if err == nil && !strings.Contains(got.Output, "approved") {
		err = fmt.Errorf("not approved: %.100s", body)
	}
	return err
}
