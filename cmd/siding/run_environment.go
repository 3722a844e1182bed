package main

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/pflag"

	"github.com/siding-mq/siding/mqsc"
)

// runVariablePrefix has RUN in it because Kubernetes sets SIDING_PORT for a service that is named siding.
const runVariablePrefix = "SIDING_RUN_"

// flagsFromEnvironment sets each flag that the command line left out, and that has a variable which is not empty.
func flagsFromEnvironment(flags *pflag.FlagSet, environment []string) error {
	byVariable := map[string]*pflag.Flag{}
	var known []string
	flags.VisitAll(func(flag *pflag.Flag) {
		if variable := runVariablePrefix + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")); flag.Name != "help" {
			byVariable[variable], known = flag, append(known, variable)
		}
	})
	for _, entry := range environment {
		variable, text, _ := strings.Cut(entry, "=")
		// An environment file from Windows leaves a carriage return, and a value from a file its newline.
		text = strings.TrimSpace(text)
		flag := byVariable[variable]
		if flag == nil && strings.HasPrefix(variable, runVariablePrefix) {
			return fmt.Errorf("$%s stands for no flag of siding run%s", variable, mqsc.DidYouMean(mqsc.Nearest(variable, known, nil)))
		}
		if flag == nil || flag.Changed || text == "" {
			continue
		}
		values := []string{text}
		if _, repeats := flag.Value.(pflag.SliceValue); repeats {
			values = filepath.SplitList(text)
		}
		for _, value := range values {
			if err := flags.Set(flag.Name, value); err != nil {
				return fmt.Errorf("$%s: %w", variable, plainFlagError(err))
			}
		}
	}
	return nil
}
