package refcmd

import (
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/shipwreck/shipwreck/cmd/shipwreck/cli"
	"github.com/shipwreck/shipwreck/reference/shipper"
	"github.com/shipwreck/shipwreck/reference/spooldir"
	"github.com/shipwreck/shipwreck/reference/taildir"
)

type shipFlags struct {
	state, to         string
	once              bool
	shipper           shipper.Options
	timeout           time.Duration
	maxBuffer         int
	format            taildir.Format
	batch, batchBytes int
	headers           struct{ file, basename, offset string }

	tail                     taildir.Options
	groupHeaders             []groupHeader
	flumeImport, flumeExport string

	spool     spooldir.Options
	spoolDirs []string
	resend    string

	metrics  metricsFlag
	logLevel slog.Level
	logJSON  bool

	// The names of the flags that mean nothing without a source of one kind.
	tailOnly, spoolOnly, recordsOnly []string
}

type groupHeader struct{ group, name, value string }

func (f *shipFlags) define(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.Func("taildir", "follow the files that match this `glob`, in which ** spans directories; may be repeated", f.addGlob)
	flags.StringArrayVar(&f.spoolDirs, "spooldir", nil, "ship and retire each file that is put in this `directory`; may be repeated")
	flags.StringVar(&f.resend, "resend", "", "ship byte for byte, and remove, the records that were set aside in this `directory`")
	flags.StringVar(&f.state, "state", "", "keep positions and undelivered records in this `directory`")
	flags.StringVar(&f.to, "to", "", "the `sink`")
	flags.BoolVar(&f.once, "once", false, "ship what is there, and exit")
	f.defineTiming(flags)
	f.recordsOnly = definedBy(flags, f.defineRecords)
	flags.Func("group", "like --taildir, with a name, as `NAME=GLOB`; may be repeated", f.addNamedGlob)
	flags.Func("group-regex", "follow the files in DIR whose whole names match, as `NAME=DIR/REGEX`; may be repeated", f.addNamedRegex)
	f.tailOnly = definedBy(flags, f.defineTail)
	f.spoolOnly = definedBy(flags, f.defineSpool)
	flags.StringVar(&f.flumeExport, "flume-export", "", "ship nothing, and write the positions in --state to this `file` for Flume, or - for standard output")
	f.metrics.define(flags)
	cli.WordFlag(flags, &f.logLevel, "log-level", "info", "the least that is logged to standard error", map[string]slog.Level{
		"debug": slog.LevelDebug, "info": slog.LevelInfo, "warn": slog.LevelWarn, "error": slog.LevelError,
	})
	cli.WordFlag(flags, &f.logJSON, "log-format", "text", "the layout of the log", map[string]bool{"text": false, "json": true})
}

func definedBy(flags *pflag.FlagSet, define func(*pflag.FlagSet)) (names []string) {
	section := pflag.NewFlagSet("", pflag.ContinueOnError)
	section.SortFlags = false
	define(section)
	section.VisitAll(func(flag *pflag.Flag) { names = append(names, flag.Name) })
	flags.AddFlagSet(section)
	return names
}

func (f *shipFlags) defineTiming(flags *pflag.FlagSet) {
	s := &f.shipper
	cli.WaitFlag(flags, &s.Poll, "poll", 100*time.Millisecond, "how long to rest when there is nothing to do")
	cli.WaitFlag(flags, &s.MinPoll, "min-poll", 5*time.Millisecond, "the least time between two rounds, when a write to a log ends the rest")
	cli.WaitFlag(flags, &s.MaxPoll, "max-poll", 0, "let the rest double up to this while there is nothing to do")
	cli.WaitFlag(flags, &s.MaxBackoff, "max-backoff", 5*time.Second, "the longest wait before a failing sink is tried again")
	cli.WaitFlag(flags, &f.timeout, "timeout", 30*time.Second, "how long one delivery over the network may take")
	cli.CountFlag(flags, &f.batch, "batch", 4096, "how many `records` end a batch")
	cli.SizeFlag(flags, &f.batchBytes, "batch-bytes", "1MiB", "how much reading ends a batch")
	cli.SizeFlag(flags, &f.maxBuffer, "max-buffer", "256MiB", "stop reading while this many `bytes` await the sink")
}

func (f *shipFlags) defineRecords(flags *pflag.FlagSet) {
	flags.StringVar(&f.format.Encoding, "encoding", "utf-8", "the files' encoding, by its IANA `name`")
	cli.WordFlag(flags, &f.format.Decode, "decode", "", "what to do with invalid bytes, by default keep for UTF-8 and otherwise replace",
		map[string]taildir.DecodePolicy{"keep": "keep", "replace": "replace", "ignore": "ignore", "fail": "fail"})
	cli.SizeFlag(flags, &f.format.MaxLine, "max-line", "1MiB", "split a record of more `bytes` between characters")
	cli.RegexFlag(flags, &f.format.Multiline, "multiline", "join lines into records, each from a line that this `regex` matches")
	cli.WaitFlag(flags, &f.format.MultilineWait, "multiline-wait", 2*time.Second, "how long a file must be still for its last record to be whole")
	flags.BoolVar(&f.format.CRI, "cri", false, "read container logs: drop the prefixes and join partial lines")
	flags.BoolVar(&f.format.Docker, "docker", false, "read Docker's JSON logs: ship each message alone, and join partial lines")
	flags.StringVar(&f.headers.file, "file-header", "", "put each record's path in the header of this `name`")
	flags.StringVar(&f.headers.basename, "basename-header", "", "put its file's base name in the header of this `name`")
	flags.StringVar(&f.headers.offset, "offset-header", "", "put its byte offset in the header of this `name`")
}

func (f *shipFlags) defineTail(flags *pflag.FlagSet) {
	t := &f.tail
	flags.Func("group-header", "give a group's records a header, as `NAME.HEADER=VALUE`; may be repeated", f.addGroupHeader)
	flags.BoolVar(&t.SkipToEnd, "skip-to-end", false, "leave out what the files hold at the very first start")
	cli.WaitFlag(flags, &t.IdleClose, "idle-close", 2*time.Minute, "close a file that has been still for this long; it is still followed")
	cli.CountFlag(flags, &t.MaxOpen, "max-open", 512, "the most `files` to hold open")
	cli.WaitFlag(flags, &t.CopyWait, "copy-wait", 30*time.Second, "how long to hold back a rotation that only repeats another file; none with --once")
	cli.WaitFlag(flags, &t.WriterWait, "writer-wait", 30*time.Second, "how long a rotated file must be still to count as finished, where the kernel does not tell of its writers")
	cli.WaitFlag(flags, &t.ForgetAfter, "forget-after", 30*24*time.Hour, "how long to keep the position of a file that has vanished")
	flags.StringVar(&f.flumeImport, "flume-import", "", "start where this position `file` of Flume's says")
}

func (f *shipFlags) defineSpool(flags *pflag.FlagSet) {
	s := &f.spool
	cli.WordFlag(flags, &s.Retire, "spool-policy", "rename", "what becomes of a finished file",
		map[string]spooldir.Policy{"rename": spooldir.Rename, "delete": spooldir.Delete, "track": spooldir.Track})
	flags.StringVar(&s.Suffix, "spool-suffix", ".COMPLETED", "the `suffix` of a finished file")
	flags.StringVar(&s.TrackerDir, "spool-tracker", ".flumespool", "the `directory` for the markers of track, relative to the spool directory")
	cli.RegexFlag(flags, &s.Include, "spool-include", "read only the files whose whole names match this `regex`")
	cli.RegexFlag(flags, &s.Ignore, "spool-ignore", "skip the files and directories whose whole names match this `regex`")
	flags.BoolVar(&s.Recursive, "spool-recursive", false, "read subdirectories too")
	cli.WordFlag(flags, &s.Order, "spool-order", "oldest", "which file goes first",
		map[string]spooldir.Order{"oldest": spooldir.Oldest, "youngest": spooldir.Youngest, "random": spooldir.Random})
	flags.DurationVar(&s.MinAge, "spool-min-age", 0, "the least time for which any file must be still to count as finished")
	flags.DurationVar(&s.MaxPause, "spool-max-pause", 2*time.Minute, "how long a producer may pause inside a line; 0 if all rename finished files into place")
	flags.DurationVar(&s.Linger, "spool-linger", time.Hour, "how long delete keeps a still file, hidden, if the kernel cannot say that it has no writer")
}

func (f *shipFlags) addGlob(glob string) error {
	return f.addGroup(taildir.Group{Name: glob, Glob: glob})
}

var groupName = regexp.MustCompile(`^[\pL\pN_-]+$`)

func (f *shipFlags) cutGroupName(text, form string) (name, rest string, err error) {
	name, rest, found := strings.Cut(text, "=")
	switch {
	case !found || !groupName.MatchString(name):
		err = fmt.Errorf("write NAME=%s, with a name of letters, digits, _ and -", form)
	case slices.ContainsFunc(f.tail.Groups, func(g taildir.Group) bool { return g.Name == name }):
		err = fmt.Errorf("two groups are named %q", name)
	}
	return name, rest, err
}

func (f *shipFlags) addNamedGlob(text string) error {
	name, glob, err := f.cutGroupName(text, "GLOB")
	if err != nil {
		return err
	}
	return f.addGroup(taildir.Group{Name: name, Glob: glob})
}

func (f *shipFlags) addNamedRegex(text string) error {
	name, path, err := f.cutGroupName(text, "DIR/REGEX")
	if err != nil {
		return err
	}
	slash := strings.LastIndex(path, "/")
	if slash < 0 || slash == len(path)-1 {
		return errors.New("write NAME=DIR/REGEX; the last slash ends the directory")
	}
	pattern, err := regexp.Compile(path[slash+1:])
	if err != nil {
		return err
	}
	return f.addGroup(taildir.Group{Name: name, Dir: path[:slash+1], Pattern: pattern})
}

func (f *shipFlags) addGroup(group taildir.Group) error {
	if group.Glob == "" && group.Dir == "" {
		return errors.New("the glob is empty")
	}
	f.tail.Groups = append(f.tail.Groups, group)
	return nil
}

// addGroupHeader leaves a malformed one without a name, since an error here would quote its value.
func (f *shipFlags) addGroupHeader(text string) error {
	key, value, found := strings.Cut(text, "=")
	group, name, _ := strings.Cut(key, ".")
	if !found || group == "" {
		name = ""
	}
	f.groupHeaders = append(f.groupHeaders, groupHeader{group, name, value})
	return nil
}

// check refuses flags that are missing, and flags that would have no effect.
func (f *shipFlags) check(flags *pflag.FlagSet) error {
	var given []string
	flags.Visit(func(flag *pflag.Flag) { given = append(given, flag.Name) })
	if flags.Changed("flume-export") {
		if f.state == "" || f.flumeExport == "" || len(given) > 2 {
			return errors.New("--flume-export ships nothing; write --state DIR --flume-export FILE, and no other flag")
		}
		return nil
	}
	switch {
	case f.resend != "" && len(f.tail.Groups)+len(f.spoolDirs) > 0:
		return errors.New("--resend goes with no other source")
	case f.resend == "" && len(f.tail.Groups)+len(f.spoolDirs) == 0:
		return errors.New("there is nothing to ship; give --taildir GLOB or --spooldir DIR")
	case slices.Contains(f.spoolDirs, ""):
		return errors.New("--spooldir is empty")
	case f.state == "":
		return errors.New("--state DIR is needed, to keep positions across restarts")
	case f.to == "":
		return errors.New("--to SINK is needed: " + sinkForms)
	case f.spool.Suffix == "":
		return errors.New("--spool-suffix is empty")
	case f.shipper.MaxPoll != 0 && f.shipper.MaxPoll < f.shipper.Poll:
		return fmt.Errorf("--max-poll %v is below --poll %v", f.shipper.MaxPoll, f.shipper.Poll)
	}
	for _, name := range given {
		switch {
		case len(f.tail.Groups) == 0 && slices.Contains(f.tailOnly, name):
			return fmt.Errorf("--%s needs --taildir, --group or --group-regex", name)
		case len(f.spoolDirs) == 0 && slices.Contains(f.spoolOnly, name):
			return fmt.Errorf("--%s needs --spooldir", name)
		case f.resend != "" && slices.Contains(f.recordsOnly, name):
			return fmt.Errorf("--resend sends records as they are, so --%s would have no effect", name)
		case name == "spool-tracker" && f.spool.Retire != spooldir.Track:
			return errors.New("--spool-tracker needs --spool-policy track")
		case name == "multiline-wait" && f.format.Multiline == nil:
			return errors.New("--multiline-wait needs --multiline")
		case strings.HasSuffix(name, "-header") && !strings.HasSuffix(f.scheme(), "+json"):
			return fmt.Errorf("--%s needs a sink that carries headers: http+json:// or https+json://", name)
		}
	}
	if f.once && !flags.Changed("copy-wait") {
		// A run that ends by itself would not see the wait out.
		f.tail.CopyWait = time.Nanosecond
	}
	return nil
}

func (f *shipFlags) scheme() string {
	scheme, _, _ := strings.Cut(f.to, ":")
	return strings.ToLower(scheme)
}
