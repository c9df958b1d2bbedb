// Package autorun finds the files that the host obeys once a command has ended:
// all that git reads or runs for a repository, and a project's settings for
// editors, agents and shells. It is specified in spec/git.md.
//
// An earlier command may have written what it reads. So it runs nothing, bounds
// every input, and suits finding what to protect, never what to show.
package autorun
