package scenario

import (
	"encoding/csv"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"agentv/internal/testkit"
	"agentv/internal/value"
)

// rowsOf returns the rows that a task gets from a file, as JSON, or the error.
func rowsOf(p *testkit.Project, task, name, content string) string {
	p.Write(name, content)
	entry := only(p, p.Write("s.json", testkit.M{"dataset": name, "workflow": []testkit.M{{"task_description": task}}}))
	var rows []any
	for row, err := range entry.Scenario.Rows() {
		if err != nil {
			return err.Error()
		}
		rows = append(rows, row)
	}
	return value.Text(rows)
}

const bothColumns = "{{ row.city }} {{ row['zip_code'] }}"

func TestTablesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	const clean = "city,zip_code\nZürich,0801\n\"Oslo, Nord\",\n"
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String("city\tzip_code\r\nZürich\t0801\r\nOslo, Nord\t\r\n")
	p := testkit.NewProject(t)
	for _, content := range []string{
		clean, "\ufeff" + clean, wide, strings.TrimSpace(clean),
		strings.ReplaceAll(clean, "\n", "\r\n"), strings.ReplaceAll(clean, "\n", "\r"), strings.ReplaceAll(clean, "\n", "\n\n , \n"),
		"city;zip_code\nZürich;0801\nOslo, Nord;\n",
		"sep=|\ncity|zip_code\nZürich|0801\nOslo, Nord|\n",
		"\n,,\nCities, spring\n# from the \"CRM\n\n" + clean,
		"City,\n" + clean,
		" City , Zip Code\u00a0\n Zürich , 0801\n \"Oslo, Nord\" , \n",
		"city,zip_code,,\nZürich,0801,\n\"Oslo, Nord\",,,,\n",
		",city,zip_code\n0,Zürich,0801\n1,\"Oslo, Nord\",\n",
		"\"city\",\"zip_code\"\nZürich,0801\n\ufeffcity,zip_code\n\"Oslo, Nord\",\"\"\n",
	} {
		for _, name := range []string{"rows.csv", "rows.TSV"} {
			testkit.Equal(t, fmt.Sprintf("%s %q", name, content), rowsOf(p, bothColumns, name, content), `[{"city":"Zürich","zip_code":"0801"},{"city":"Oslo, Nord","zip_code":""}]`)
		}
	}
}

func TestDatasetsGiveTheirRowsOrTheCause(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	for _, c := range []struct{ task, name, content, want string }{
		{"{{ row.q }}", "r.csv", "q\nWell, hello; you\n5\" pipe\n\"two\r\nlines\"\n", `[{"q":"Well, hello; you"},{"q":"5\" pipe"},{"q":"two\nlines"}]`},
		{"{{ row.q }}", "r.csv", "Q\nq,n\na,1\n", `[{"n":"1","q":"a"}]`},
		{"{{ row.q }}", "r.csv", "q,\"long\nname\"\na,1\n", `[{"long\nname":"1","q":"a"}]`},
		{"{{ row }}", "r.csv", "Export\n\nq;n\na;1\n", `[{"n":"1","q":"a"}]`},
		{"{{ row }}", "r.csv", "q\na\nb, c\nd\n", `[{"q":"a"},{"q":"b, c"},{"q":"d"}]`},
		{"{{ row.q }} {{ row.n ?? 1 }}", "r.csv", "q\na\n", `[{"q":"a"}]`},
		{"{{ row.q }}", "r.jsonl", "\ufeff{\"q\": 1}\r\n\r\n{\"q\": [true]}", `[{"q":1},{"q":[true]}]`},
		{"{{ row.q }}", "r.csv", "q,n\na,1\nb,2\nTotal,5\n", `{"n":"5","q":"Total"}]`},
		{"{{ row.q }}", "r.csv", "q;n\na;1,5\nb;2\nTotal:;3,50\n", "r.csv:4: this row adds up the rows above it"},
		{"{{ row.q }}", "r.csv", "q,n\n,kg\na,1\n", "r.csv:3: the row above this one holds units"},
		{bothColumns, "r.jsonl", "[\n{}\n]", "r.jsonl:1: in JSON Lines, each line is one whole value"},
		{bothColumns, "r.csv", "", "r.csv: the dataset has no rows"},
		{bothColumns, "r.csv", "city,zip_code\n,\n", "no rows"},
		{bothColumns, "r.jsonl", "\n", "no rows"},
		{bothColumns, "r.jsonl", "{}\n[1]\n", "r.jsonl:2: a row must be an object"},
		{bothColumns, "r.jsonl", "{}\n{\"a", "r.jsonl:2: the JSON ends too early"},
		{bothColumns, "r.csv", "town,zip_code\na,1\n", "r.csv:1: the scenario uses row.city, but the header has no such column; it has: town, zip_code"},
		{bothColumns, "r.csv", "city,zip_code,city\na,1,b\n", `the column "city" twice`},
		{bothColumns, "r.csv", "City,CITY,zip_code\na,b,1\n", `could be the column "City" or "CITY"`},
		{bothColumns, "r.csv", "city,zip_code\nOslo, Nord,1\n", "r.csv:2: the row has 3 cells"},
		{bothColumns, "r.csv", "city,zip_code\na,1\n2 rows exported\n", "r.csv:3: the row has only 1 of the 2 cells"},
		{bothColumns, "r.csv", "city,zip_code\na,\"1\nb,2\n", "r.csv:2: a quote opens here and is never closed"},
		{bothColumns, "r.csv", "city,zip_code\n\"a\" b,1\n", "r.csv:2: text follows a cell's closing quote"},
		{bothColumns, "r.csv", "city,zip_code\nZ\xfcrich,1\n", "r.csv:2: this is not UTF-8"},
		{bothColumns, "r.csv", "\"city,zip_code\n", "r.csv"},
	} {
		testkit.Contains(t, rowsOf(p, c.task, c.name, c.content), c.want)
	}
}

func TestWhatAStandardWriterWritesIsReadBack(t *testing.T) {
	t.Parallel()
	p := testkit.NewProject(t)
	cell := rapid.StringMatching(`[x"][x,;|"\t\n é]{0,5}[x"]`)
	rapid.Check(t, func(t *rapid.T) {
		var text strings.Builder
		writer := csv.NewWriter(&text)
		writer.Comma, writer.UseCRLF = rapid.SampledFrom([]rune(",;\t|")).Draw(t, "separator"), rapid.Bool().Draw(t, "crlf")
		table, want := [][]string{{"city", "zip_code"}}, []any{}
		for _, cells := range rapid.SliceOfN(rapid.SliceOfN(cell, 2, 2), 1, 5).Draw(t, "rows") {
			table, want = append(table, cells), append(want, testkit.M{"city": cells[0], "zip_code": cells[1]})
		}
		if err := writer.WriteAll(table); err != nil {
			t.Fatal(err)
		}
		if got := rowsOf(p, bothColumns, "r.csv", text.String()); got != value.Text(want) {
			t.Fatalf("%q gives %s", text.String(), got)
		}
	})
}

func FuzzTable(f *testing.F) {
	for _, seed := range []string{"city,zip_code\na,1\n", "sep=;\r\nTitle\r\n\"city\";zip_code;\r\n\"a\"\"\r\nb\";1", "\xff\xfec\x00", "city\tzip_code\n\""} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, content string) {
		p := testkit.NewProject(t)
		for row, err := range tableRows(p.Path(p.Write("r.csv", content)), []column{{"city", true}}) {
			if err != nil {
				testkit.Contains(t, err.Error(), "r.csv:")
				return
			}
			if _, isText := row["city"].(string); !isText {
				t.Fatalf("the row %v has no city", row)
			}
		}
	})
}
