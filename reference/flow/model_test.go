package flow_test

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/gen"
	"github.com/leanovate/gopter/prop"
	"github.com/spf13/afero"

	"github.com/shipwreck/shipwreck/faults"
	"github.com/shipwreck/shipwreck/reference/flow"
)

// errWrongState is a wrong answer, as opposed to an honest failure.
var errWrongState = errors.New("the repository and the model disagree")

type transaction struct{ taken, put []item }

// contents is the model: the chosen transactions, in the order of submission.
func contents(history []transaction, chosen func(i int) bool, queue string) (items []item) {
	for i, t := range history {
		if chosen(i) {
			items = slices.DeleteFunc(append(items, t.put...), func(it item) bool {
				return it.queue != queue || slices.Contains(t.taken, it)
			})
		}
	}
	return items
}

type client struct {
	session *flow.Session
	transaction
	// number is the transaction's index in the history, once it is submitted.
	number    int
	submitted bool
}

// A driver plays three interleaved clients against a repository and the model.
type driver struct {
	repository *flow.Repository
	now        time.Time
	clients    [3]client
	history    []transaction
	committed  map[int]bool
	penalised  map[item]time.Time
	serial     int
	ack        func(string)
}

func newDriver(ack func(string)) *driver {
	return &driver{committed: map[int]bool{}, now: time.Unix(1e9, 0), ack: ack}
}

func (d *driver) open(fs afero.Fs) (err error) {
	d.clients, d.penalised = [3]client{}, map[item]time.Time{}
	d.repository, err = flow.Open(fs, tiny(&d.now))
	return err
}

func (d *driver) expected(queue string) []item {
	return contents(d.history, func(i int) bool { return d.committed[i] }, queue)
}

// moves are what a client can do. Those in lower case need an open session.
var moves = map[byte]func(*driver, *client) error{
	'p': func(d *driver, c *client) error { return d.produce(c, "a") },
	'f': func(d *driver, c *client) error { return d.produce(c, "a", "b") },
	'm': func(d *driver, c *client) error { return d.forward(c, "a", false, "b") },
	'w': func(d *driver, c *client) error { return d.forward(c, "b", true, "a", "b") },
	'x': func(d *driver, c *client) error { return d.forward(c, "a", false) },
	'y': func(d *driver, c *client) error { return d.forward(c, "b", false) },
	's': (*driver).submit,
	'r': func(_ *driver, c *client) error { return c.leave().Rollback() },
	'n': func(d *driver, c *client) error {
		for _, it := range c.taken {
			d.penalised[it] = d.now.Add(30 * time.Second)
		}
		return c.leave().RollbackPenalised()
	},
	'W': (*driver).wait,
	'C': func(d *driver, _ *client) error { return d.repository.Checkpoint() },
	'M': func(d *driver, _ *client) error {
		d.now = d.now.Add(15 * time.Second)
		return d.repository.Maintain()
	},
}

func (c *client) leave() *flow.Session {
	session := c.session
	*c = client{}
	return session
}

func (d *driver) play(c *client, move byte) error {
	if move < 'a' {
		return moves[move](d, c)
	}
	if err := d.wait(c); err != nil {
		return err
	}
	if c.session == nil {
		c.session = d.repository.Begin()
	}
	err := moves[move](d, c)
	if err != nil && c.session != nil {
		err = errors.Join(err, c.leave().Rollback())
	}
	return err
}

func (d *driver) produce(c *client, queues ...string) error {
	return d.send(c, c.session.Create(), "", true, queues)
}

func (d *driver) forward(c *client, queue string, rewrite bool, queues ...string) error {
	free := slices.DeleteFunc(d.expected(queue), func(it item) bool {
		return d.now.Before(d.penalised[it]) ||
			slices.ContainsFunc(d.clients[:], func(other client) bool { return slices.Contains(other.taken, it) })
	})
	f, err := c.session.Get(queue)
	if err != nil || f == nil && len(free) == 0 {
		return err
	}
	if f == nil {
		return fmt.Errorf("%w: got nothing from %v", errWrongState, free)
	}
	content, err := read(c.session, f)
	if err != nil {
		return err
	}
	got := item{queue, f.Attributes["name"], content}
	if len(free) == 0 || got != free[0] {
		return fmt.Errorf("%w: got %v from %v", errWrongState, got, free)
	}
	c.taken = append(c.taken, got)
	return d.send(c, f, content, rewrite, queues)
}

func (d *driver) send(c *client, f *flow.File, content string, rewrite bool, queues []string) error {
	d.serial++
	name := strconv.Itoa(d.serial)
	if rewrite {
		content = strings.Repeat(name+" ", d.serial%5*20)
		if err := c.session.Write(f, strings.NewReader(content)); err != nil {
			return err
		}
	}
	for _, queue := range queues {
		c.put = append(c.put, item{queue, name, content})
	}
	return errors.Join(c.session.Update(f, "name", name), c.session.Transfer(f, queues...))
}

func (d *driver) submit(c *client) error {
	c.number, d.history = len(d.history), append(d.history, c.transaction)
	d.ack(fmt.Sprint("submitting ", c.number))
	if err := c.session.Submit(); err != nil {
		d.ack(fmt.Sprint("refused ", c.number))
		return err
	}
	c.submitted = true
	return nil
}

func (d *driver) wait(c *client) error {
	if !c.submitted {
		return nil
	}
	number := c.number
	if err := c.leave().Wait(); err != nil {
		return err
	}
	d.committed[number] = true
	d.ack(fmt.Sprint("committed ", number))
	return nil
}

func (d *driver) compare() error {
	for _, queue := range []string{"a", "b"} {
		got, err := list(d.repository, queue)
		if err != nil {
			return err
		}
		if want := d.expected(queue); !slices.Equal(got, want) {
			return fmt.Errorf("%w: queue %s holds %v, not %v", errWrongState, queue, got, want)
		}
	}
	return nil
}

// restart closes and opens, which commits all that was submitted.
func (d *driver) restart(fs afero.Fs) error {
	for _, c := range d.clients {
		if c.submitted {
			d.committed[c.number] = true
		}
	}
	if err := d.repository.Close(); err != nil {
		return err
	}
	return d.open(fs)
}

// emptyAndWeigh removes every flow file, and fails if any swap file or content
// is left afterwards.
func emptyAndWeigh(r *flow.Repository, fs afero.Fs) error {
	s := r.Begin()
	for _, backlog := range r.Backlogs() {
		for range backlog.Files {
			f, err := s.Get(backlog.Queue)
			if err = errors.Join(err, s.Remove(f)); err != nil {
				return err
			}
		}
	}
	if err := errors.Join(s.Commit(), r.Maintain()); err != nil {
		return err
	}
	for _, dir := range []string{"/flow/swap", "/flow/content"} {
		if left, err := afero.ReadDir(fs, dir); err != nil {
			return err
		} else if len(left) > 0 {
			return fmt.Errorf("%s/%s was not freed", dir, left[0].Name())
		}
	}
	return nil
}

func TestInterleavedSessionsAgreeWithTheModel(t *testing.T) {
	// A move is as likely as it is frequent here. R restarts.
	const deck = "pppffmmwxyssssrnWWWCMR"
	parameters := gopter.DefaultTestParametersWithSeed(1)
	parameters.MinSuccessfulTests, parameters.MinSize, parameters.MaxSize = 200, 20, 200
	properties := gopter.NewProperties(parameters)
	properties.Property("order, content and freeing", prop.ForAll(func(picks []int) (bool, error) {
		d, fs := newDriver(func(string) {}), faults.New(faults.Options{}).Process(faults.ProcessOptions{})
		err := d.open(fs)
		for i := 0; i < len(picks) && err == nil; i++ {
			move := deck[picks[i]/3]
			if move == 'R' {
				err = d.restart(fs)
			} else {
				err = d.play(&d.clients[picks[i]%3], move)
			}
			if err == nil && (move < 'a' || move == 's') {
				err = d.compare()
			}
		}
		for i := 0; i < len(d.clients) && err == nil; i++ {
			err = d.play(&d.clients[i], 'r')
		}
		if d.now = d.now.Add(time.Minute); err == nil {
			err = emptyAndWeigh(d.repository, fs)
		}
		return err == nil, err
	}, gen.SliceOf(gen.IntRange(0, 3*len(deck)-1))))
	properties.TestingRun(t, gopter.NewFormatedReporter(false, 100, t.Output()))
}
