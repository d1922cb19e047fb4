// Scores rows with an exported Deciban model. docs/export.md defines the data, and docs/how-it-works.md the method.
// `load(model)` returns `decide(row, options)`. It needs nothing but the language.
