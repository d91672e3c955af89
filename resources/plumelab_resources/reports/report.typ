// The content arrives as JSON strings, which typst sets as text and never reads as markup.
#let report = json(bytes(sys.inputs.content))
#let (ink, muted, accent, rule) = ("#1b1f24", "#5b626b", "#0b5c8e", "#d5d9de").map(rgb)

#set document(title: report.title)
// Without ligatures and alternates, "->" or "2x3" in a name looks as it was typed.
#set text(
  font: ("Inter", "DejaVu Sans"), size: 9pt, fill: ink, ligatures: false, features: (calt: 0),
)
#set par(leading: 0.68em, spacing: 1.25em)
#set list(indent: 2pt, spacing: 0.85em, marker: text(fill: accent, "•"))
#set page(
  paper: "a4",
  margin: (x: 20mm, top: 16mm, bottom: 19mm),
  footer: context text(size: 7pt, fill: muted)[
    #report.title · #report.maker #h(1fr) #counter(page).display("1 / 1", both: true)
  ],
)
#show heading.where(level: 1): it => block(
  above: 2.1em, below: 1em, width: 100%, inset: (bottom: 4pt), sticky: true,
  stroke: (bottom: 0.6pt + rule), text(size: 12pt, fill: accent, it.body),
)
#show heading.where(level: 2): set text(size: 9.5pt)
#show heading.where(level: 2): set block(above: 1.6em, below: 0.9em)

// A hash, path or long name may break anywhere, without a character being added to it.
#let wrapping(words, longest: 30) = words.split(" ").map(word => {
  if word.len() < longest { word } else { word.clusters().chunks(4).map(array.join).map(box).join() }
}).join(" ")

#let caption(name, words) = {
  counter(name).step()
  text(size: 8pt)[#strong[#name #context counter(name).display().] #wrapping(words)]
}

#let show-cell((cell, numeric)) = {
  let words = text(number-width: if numeric { "tabular" } else { auto }, wrapping(cell.text))
  if cell.strong { table.cell(fill: rgb("#e3f0f8"), strong(words)) } else { words }
}
// An empty last column takes up a long group name, which would otherwise stretch the numbers'.
#let slack = table.cell(inset: 0pt)[]
#let show-row(row, numeric) = {
  if row.group != "" {
    let name = wrapping(row.group)
    (table.cell(colspan: numeric.len() + 1, align: left, fill: rgb("#f3f5f7"), name),)
  }
  (..row.cells.zip(numeric).map(show-cell), slack)
}
#let show-head(lines) = strong(lines.map(wrapping).join(linebreak(), default: []))

#let show-table(entry) = {
  set text(size: 7.6pt)
  block(above: 1.6em, below: 0.8em, sticky: true, caption("Table", entry.caption))
  for (place, part) in entry.parts.enumerate(start: 1) {
    let cells = table(
      columns: (auto,) * part.columns.len() + (if part.fills { 1fr } else { auto },),
      align: (x, y) => (
        (if part.numeric.at(x, default: false) { right } else { left })
          + (if y == 0 { bottom } else { top })
      ),
      inset: (x: 4.5pt, y: 3.4pt),
      stroke: (x, y) => if y > 1 { (top: 0.3pt + rule) },
      table.header(
        table.hline(stroke: 0.7pt + ink),
        ..part.columns.map(show-head),
        slack,
        table.hline(stroke: 0.4pt + ink),
      ),
      ..part.rows.map(row => show-row(row, part.numeric)).flatten(),
      table.hline(stroke: 0.7pt + ink),
    )
    let short = part.rows.len() <= 12
    let before-note = place == entry.parts.len() and entry.note != ""
    block(below: 0.9em, breakable: not short, sticky: short and before-note, cells)
  }
  if entry.note != "" { block(above: 0.9em, text(size: 7.3pt, fill: muted, wrapping(entry.note))) }
  v(0.3em)
}

#let show-figure(entry) = {
  v(0.3em)
  for (place, part) in entry.parts.enumerate(start: 1) {
    block(
      spacing: 0pt,
      sticky: place == entry.parts.len(),
      image(bytes(part), format: "svg", width: 100%, alt: entry.caption),
    )
  }
  block(above: 0.4em, below: 1.5em, caption("Figure", entry.caption))
}

#block(below: 1em, text(size: 19pt, weight: "bold", wrapping(report.title)))
#if report.subtitle != "" { block(below: 1.2em, text(fill: muted, wrapping(report.subtitle))) }

#for entry in report.blocks {
  if entry.kind == "heading" {
    if entry.new_page { pagebreak(weak: true) }
    heading(level: entry.level, wrapping(entry.text))
  } else if entry.kind == "text" {
    let words = wrapping(entry.text)
    if entry.strong {
      block(sticky: true, above: 1.3em, below: 0.8em, strong(words))
    } else if entry.small {
      block(above: 0.9em, text(size: 7.3pt, fill: muted, words))
    } else { par(words) }
  } else if entry.kind == "factlist" and entry.compact {
    set text(size: 7pt)
    let pair((name, value)) = grid(
      columns: (1fr, auto), column-gutter: 3pt, wrapping(name), text(fill: muted, value),
    )
    // Down the columns, as a list is read.
    let rows = calc.max(1, calc.ceil(entry.entries.len() / 3))
    let parts = entry.entries.chunks(rows).map(part => grid(row-gutter: 0.5em, ..part.map(pair)))
    block(above: 1em, grid(columns: (1fr,) * 3, column-gutter: 1.6em, ..parts))
  } else if entry.kind == "factlist" {
    set text(size: 8.2pt)
    let pair((name, value)) = (text(fill: muted, name), wrapping(value))
    let cells = entry.entries.map(pair).flatten()
    block(above: 1.1em, grid(columns: (auto, 1fr), column-gutter: 1.2em, row-gutter: 0.7em, ..cells))
  } else if entry.kind == "caution" {
    block(
      width: 100%, spacing: 0.5em, inset: (x: 8pt, y: 6pt), fill: rgb("#fff4dc"),
      stroke: (left: 2.5pt + rgb("#e69f00")), wrapping(entry.text),
    )
  } else if entry.kind == "bullets" and entry.compact {
    set text(size: 7.6pt)
    grid(columns: (1fr, 1fr), column-gutter: 1em, row-gutter: 0.6em, ..entry.entries.map(wrapping))
  } else if entry.kind == "bullets" {
    block(above: 0.9em, list(tight: false, ..entry.entries.map(wrapping)))
  } else if entry.kind == "code" {
    block(width: 100%, inset: 7pt, fill: rgb("#f3f5f7"), breakable: entry.lines.len() > 12, {
      set text(font: "DejaVu Sans Mono", size: 7pt)
      entry.lines.map(wrapping.with(longest: 100)).join(linebreak())
    })
  } else if entry.kind == "table" {
    show-table(entry)
  } else {
    show-figure(entry)
  }
}
