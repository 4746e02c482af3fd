package sink_test

import (
	"fmt"
	"log"
	"net/http"
	"strings"

	"github.com/shipwreck/shipwreck/scenarios/history"
	"github.com/shipwreck/shipwreck/scenarios/sink"
)

func Example() {
	receiver, err := sink.Open("http-json", sink.Options{Record: func(e history.Event) bool {
		if e.Kind == history.Delivered {
			fmt.Printf("%q\n", e.Data)
		}
		return true
	}})
	if err != nil {
		log.Fatal(err)
	}
	body := strings.NewReader(`[{"log": "one"}, {"log": "caf` + "\xe9" + `"}]`)
	if response, err := http.Post(fmt.Sprint("http://127.0.0.1:", receiver.Port()), "application/json", body); err == nil {
		response.Body.Close()
	}
	receiver.Close()
	// Output:
	// "one"
	// "caf\xe9"
}
