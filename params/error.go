package params

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
)

// Error is a refusal of a job: the user has to change the file or a flag.
type Error struct {
	File string
	Key  string // such as "theory.beta"; "" if the whole file is at fault
	Msg  string
}

// Error returns one line: file, key and cause.
func (e *Error) Error() string {
	line := e.File + ": " + e.Msg
	if e.Key != "" {
		line = e.File + ": " + e.Key + ": " + e.Msg
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, line)
}

// ExitStatus is that of a bad job.
func (e *Error) ExitStatus() int { return 2 }

// Refuse blames a key of the job.
func (j *Job) Refuse(key, format string, args ...any) error {
	return &Error{File: j.File, Key: key, Msg: fmt.Sprintf(format, args...)}
}

// Blame turns an error into a refusal of a key, unless it is nil or a refusal already.
func (j *Job) Blame(key string, err error) error {
	if err == nil || errors.As(err, new(*Error)) {
		return err
	}
	return j.Refuse(key, "%v", err)
}

type usageError struct{ error }

// Usage returns a fault in the arguments of a command, as fmt.Errorf would.
func Usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

func (usageError) ExitStatus() int { return 2 }
