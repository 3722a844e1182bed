package brokerxml

import (
	"bytes"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/net/html/charset"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/siding-mq/siding/mqsc"
)

// The limits count a file together with those that it includes.
const (
	maxBytes    = 16 << 20
	maxElements = 1_000_000
	maxDepth    = 64
	maxFiles    = 1000
)

const (
	includeSpace = "http://www.w3.org/2001/XInclude"
	schemaSpace  = "http://www.w3.org/2001/XMLSchema-instance"
)

// A loader builds one tree of elements from a file and those that it includes.
type loader struct {
	expand                 func(string) string
	bytes, elements, files int
	reading                []string // the chain of files that include one another
}

// load returns a nameless element that holds the file's own, of which a fragment may have several.
func load(path string, expand func(string) string) (*element, error) {
	l := loader{expand: expand}
	data, err := l.read(path)
	if err != nil {
		return nil, errors.New(mqsc.Printable(err.Error()))
	}
	return l.parse(path, data, 0)
}

func (l *loader) read(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(io.LimitReader(file, int64(maxBytes-l.bytes+1)))
	l.bytes += len(data)
	if l.bytes > maxBytes {
		return nil, fmt.Errorf("%s passes the limit of %d MiB for a broker.xml and the files that it includes", path, maxBytes>>20)
	}
	return data, err
}

func newDecoder(data []byte) *xml.Decoder {
	decoder := xml.NewDecoder(transform.NewReader(bytes.NewReader(data), unicode.BOMOverride(transform.Nop)))
	decoder.CharsetReader = func(label string, input io.Reader) (io.Reader, error) {
		if strings.HasPrefix(strings.ToLower(label), "utf-16") {
			return input, nil // its declaration could be read, so it is decoded already
		}
		return charset.NewReaderLabel(label, input)
	}
	return decoder
}

func (l *loader) parse(path string, data []byte, depth int) (*element, error) {
	l.reading = append(l.reading, filepath.Clean(path))
	defer func() { l.reading = l.reading[:len(l.reading)-1] }()
	root := &element{place: place{path, 1}}
	if err := l.readContent(root, newDecoder(data), depth); err != nil {
		return nil, err
	}
	if len(root.children) == 0 {
		return nil, errors.New(root.message("there is no XML element in the file: expected <configuration>, or a part of it such as <address-settings>"))
	}
	return root, l.expandIncludes(root, depth)
}

// readContent reads the content of an element, or at a root that of the file.
func (l *loader) readContent(parent *element, decoder *xml.Decoder, depth int) error {
	for {
		at := parent.place
		at.line, _ = decoder.InputPos()
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return malformed(at, err)
		}
		switch token := token.(type) {
		case xml.EndElement:
			return nil
		case xml.CharData:
			parent.text = append(parent.text, token...)
		case xml.StartElement:
			l.elements++
			if l.elements > maxElements {
				return errors.New(at.message("there are more elements than the limit of %d", maxElements))
			} else if depth >= maxDepth {
				return errors.New(at.message("elements are nested deeper than the limit of %d levels", maxDepth))
			}
			child := newElement(at, token, l.elements)
			parent.children = append(parent.children, child)
			if err := l.readContent(child, decoder, depth+1); err != nil {
				return err
			}
		}
	}
}

func newElement(at place, token xml.StartElement, order int) *element {
	e := &element{place: at, name: token.Name.Local, order: order}
	// A fragment may have been cut off from the declaration of its prefix.
	if token.Name.Space == includeSpace || token.Name.Space == "xi" {
		e.name = "xi:" + e.name
	}
	for _, a := range token.Attr {
		if a.Name.Local != "xmlns" && !slices.Contains([]string{"xmlns", "xsi", schemaSpace}, a.Name.Space) {
			e.attributes = append(e.attributes, attribute{name: a.Name.Local, value: a.Value})
		}
	}
	return e
}

func malformed(at place, err error) error {
	problem := strings.TrimPrefix(err.Error(), "xml: ")
	if syntax, ok := errors.AsType[*xml.SyntaxError](err); ok {
		at.line, problem = syntax.Line, syntax.Msg
	}
	advice := ""
	switch {
	case strings.Contains(problem, "entity"):
		advice = "; write & as &amp;, and write out what an entity of a DOCTYPE stands for, since none is read or fetched"
	case strings.Contains(problem, "UTF-8"):
		advice = `; save the file as UTF-8, or name its encoding in <?xml version="1.0" encoding="..."?>`
	}
	return errors.New(at.message("the XML cannot be read: %s%s", shorten(problem), advice))
}

// expandIncludes replaces each xi:include below an element with what it names.
func (l *loader) expandIncludes(parent *element, depth int) error {
	var children []*element
	for _, child := range parent.children {
		if child.name != "xi:include" {
			if err := l.expandIncludes(child, depth+1); err != nil {
				return err
			}
			children = append(children, child)
			continue
		}
		included, err := l.include(child, depth+1)
		if err != nil {
			return err
		}
		children = append(children, included.children...)
		parent.text = append(parent.text, included.text...)
	}
	parent.children = children
	return nil
}

func (l *loader) include(e *element, depth int) (*element, error) {
	href, _ := e.rawAttribute("href")
	href = l.expand(href)
	refuse := func(problem string) (*element, error) {
		return nil, errors.New(e.message("<xi:include> of %q: %s", shorten(href), problem))
	}
	how, _ := e.rawAttribute("parse")
	_, partial := e.rawAttribute("xpointer")
	target, err := url.Parse(href)
	l.files++
	switch {
	case missingProperty(href) != "":
		return refuse(missingProperty(href))
	case partial || how == "text":
		return refuse(`xpointer and parse="text" are not supported; include a whole XML file`)
	case err != nil || target.Scheme != "" && target.Scheme != "file" || target.Host != "" || target.Path == "":
		return refuse("only local files are read; copy the file here and give its path as href")
	case l.files > maxFiles:
		return refuse(fmt.Sprintf("there are more inclusions than the limit of %d", maxFiles))
	}
	path := filepath.Clean(target.Path)
	if !filepath.IsAbs(path) {
		path = filepath.Join(filepath.Dir(e.file), path)
	}
	if slices.Contains(l.reading, path) {
		return refuse("the file includes itself")
	}
	info, err := os.Stat(path)
	if fallback := e.childrenNamed("xi:fallback"); errors.Is(err, fs.ErrNotExist) && len(fallback) > 0 {
		return fallback[0], l.expandIncludes(fallback[0], depth)
	} else if err == nil && !info.Mode().IsRegular() {
		return refuse("it is not a regular file")
	}
	data, err := l.read(path)
	if err != nil {
		return refuse(err.Error())
	}
	return l.parse(path, data, depth)
}
