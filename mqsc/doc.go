// Package mqsc is the administration language: it reads scripts, checks commands
// and lays out reports. It runs nothing.
//
// One table, in the table_*.go files, lists every kind of object, attribute and
// command. Checking, DISPLAY, help, completion and the manual's reference page
// all read it, so a new attribute is a new row.
//
// Invariants: a Command that Parse returns holds only checked values in their
// canonical spelling; an Object is never changed once it is shared; and nothing
// that this package writes holds a control character but tab and newline.
package mqsc
