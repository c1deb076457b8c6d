// SPDX-License-Identifier: GPL-2.0-only
#include "view/difference.h"

#include "profile/function_code.h"
#include "profile/line_matching.h"
#include "view/heading.h"
#include "view/markdown.h"
#include "view/row_fields.h"
#include "view/side_by_side.h"
#include "view/table.h"

#include <math.h>

#define MOST_ROWS 25
/* Sampled rows that did not change are shown from this share on. */
#define LEAST_SHOWN_PERCENT 1
#define MOST_COLUMNS 8
/* A comment on a pull request has a limit on its length. */
#define LONGEST_MARKDOWN_NAME 200

bool gate_fails(const struct comparison *comparison, const struct difference_options *options)
{
	return options->limit >= 0 && comparison->growth > options->limit;
}

/* Counts get as many decimals as it takes not to show a change as none. */
static struct number_text change_text(const struct comparison *comparison, double change)
{
	bool is_by_share = comparison->options.is_by_share;
	int decimals = comparison->is_exact ? 2 : is_by_share || fabs(change) < 10 ? 1 : 0;
	struct number_text result = { "new" };

	while (comparison->is_exact && change && decimals < 10 && fabs(change) < pow(10, -decimals))
		decimals++;
	if (isfinite(change))
		snprintf(result.text, sizeof(result.text), change ? "%+.*f%s" : "%.*f%s", decimals,
			 change, is_by_share ? " pt" : "%");
	return result;
}

static char *range_text(const struct comparison *comparison, struct interval range)
{
	struct number_text low = change_text(comparison, range.low);

	if (isinf(range.high))
		return isinf(range.low) || range.low <= -100 ? xstrdup("") :
							       xasprintf("%s or more", low.text);
	return xasprintf("%s to %s", low.text, change_text(comparison, range.high).text);
}

static bool has_ranges(const struct comparison *comparison)
{
	return comparison->options.noise || !comparison->is_exact;
}

static const char *row_noun(enum sort_key key)
{
	return key == KEY_SRCLINE ? "line" :
	       key == KEY_OPCODE  ? "opcode" :
	       key == KEY_DSO	  ? "object" :
				    "function";
}

char *difference_summary(const struct comparison *comparison)
{
	const struct difference *total = &comparison->total;
	const char *noun = row_noun(comparison->options.key);
	size_t changed = comparison->changed;
	AUTO_FREE char *rows =
		changed ? xasprintf("%zu %s%s changed", changed, noun, plural(changed)) :
			  xasprintf("no single %s stands out", noun);

	if (total->verdict != VERDICT_SAME)
		return xasprintf("The total %s (%s%s), and %s.",
				 total->verdict == VERDICT_MORE ? "grew" : "fell",
				 comparison->is_exact || isinf(total->change) ? "" : "about ",
				 change_text(comparison, total->range.estimate).text, rows);
	if (!changed)
		return xstrdup(has_ranges(comparison) ? "No change beyond noise." : "No change.");
	if (comparison->options.is_by_share)
		return xasprintf("By share, %s.", rows);
	return xasprintf("%s, but the total is %s.", rows,
			 has_ranges(comparison) ? "within noise" : "the same");
}

char *gate_summary(const struct comparison *comparison, const struct difference_options *options)
{
	bool is_by_share = comparison->options.is_by_share;
	bool fails = gate_fails(comparison, options);
	const char *unit = is_by_share ? " pt" : "%";

	if (comparison->growth <= 0)
		return xasprintf("Passed: no growth%s; the limit is %g%s.",
				 has_ranges(comparison) ? " beyond noise" : "", options->limit,
				 unit);
	return xasprintf("%s: %s (%s%s) is %s the limit of %g%s.", fails ? "Failed" : "Passed",
			 is_by_share ? "the largest gain in share" : "the growth",
			 change_text(comparison, comparison->growth).text,
			 is_by_share || isinf(comparison->growth) ? "" : " of the old total",
			 fails ? "above" : "within", options->limit, unit);
}

void difference_line(const struct comparison *comparison, const struct difference *row,
		     const char **label, const char **text)
{
	enum side side = row->sides[SIDE_NEW].weight ? SIDE_NEW : SIDE_OLD;
	struct profile *profile = comparison->profiles[side];
	struct source_line line = profile_line(profile, row->sides[side].location);

	*label = line_label(profile, line);
	*text = line_text_is_current(profile, line) ? line_text(profile, line) : "";
}

/* One row as both kinds of table show it. */
struct cells {
	struct cell {
		const char *heading;
		const char *text;
		enum { CELL_NUMBER, CELL_WORD, CELL_NAME } kind;
	} items[MOST_COLUMNS];
	size_t count;
	struct arena arena;
};

static void cells_deinit(struct cells *cells)
{
	arena_deinit(&cells->arena);
}

static void add_cell(struct cells *cells, struct cell cell)
{
	cell.text = arena_strdup(&cells->arena, cell.text);
	cells->items[cells->count++] = cell;
}

static void describe_names(struct cells *cells, const struct comparison *comparison,
			   const struct difference *row)
{
	enum sort_key key = comparison->options.key;
	bool is_total = row == &comparison->total;
	const char *label = row->name, *text = "";

	if (key != KEY_SRCLINE) {
		add_cell(cells, (struct cell){ key == KEY_OPCODE ? "Opcode" :
					       key == KEY_DSO	 ? "Object" :
								   "Function",
					       row->name, is_total ? CELL_WORD : CELL_NAME });
		return;
	}
	if (!is_total)
		difference_line(comparison, row, &label, &text);
	/* A code dump's own name and line numbers tell nobody anything. */
	bool is_bytecode = *text && text_starts_with(label, "jit-");

	add_cell(cells, (struct cell){ "Function", row->name, is_total ? CELL_WORD : CELL_NAME });
	AUTO_FREE char *line = xasprintf("%s%s%s", is_bytecode || is_total ? "" : label,
					 *text && !is_bytecode ? "  " : "", text);

	add_cell(cells, (struct cell){ "Line", line, CELL_NAME });
}

static void describe(struct cells *cells, const struct comparison *comparison,
		     const struct difference *row)
{
	static const char *const verdicts[] = { "", "more", "less" };
	AUTO_FREE char *range = range_text(comparison, row->range);

	cells->count = 0;
	FOR_EACH_SIDE (side) {
		const struct event *event = comparison_event(comparison, side);
		struct number_text cost = weight_text(event, row->sides[side].weight);

		if (comparison->options.is_by_share)
			snprintf(cost.text, sizeof(cost.text), "%.2f%%",
				 percent_of(row->sides[side].weight, event->total));
		add_cell(cells, (struct cell){ side == SIDE_OLD ? "Old" : "New", cost.text });
	}
	add_cell(cells, (struct cell){ "Change", change_text(comparison, row->change).text });
	if (has_ranges(comparison))
		add_cell(cells, (struct cell){ "Could be", range });
	add_cell(cells, (struct cell){ "Verdict",
				       row->verdict	      ? verdicts[row->verdict] :
				       has_ranges(comparison) ? "noise" :
								"same",
				       CELL_WORD });
	describe_names(cells, comparison, row);
}

static bool is_worth_showing(const struct comparison *comparison, const struct difference *row)
{
	FOR_EACH_SIDE (side)
		if (!comparison->is_exact && row->sides[side].weight &&
		    percent_of(row->sides[side].weight, comparison->total.sides[side].weight) >=
			    LEAST_SHOWN_PERCENT)
			return true;
	return row->verdict != VERDICT_SAME;
}

/* What both forms say around the table, and the rows that they show. */
struct page {
	struct warnings above; /* a list of texts */
	VECTOR(const struct difference *) rows;
	char *below; /* or NULL */
};

static void describe_sides(struct page *page, const struct comparison *comparison)
{
	FOR_EACH_SIDE (side) {
		const struct profile *profile = comparison->profiles[side];
		const struct event *event = comparison_event(comparison, side);
		AUTO_FREE char *detail =
			!comparison->is_exact ?
				xasprintf(" in %s sample%s", with_commas(event->samples).text,
					  plural(event->samples)) :
			event->unit && profile->counted_table ?
				xasprintf(": %s, by the table %s", event->unit,
					  profile->counted_table) :
				xstrdup(", counted");

		warnings_add(&page->above, "%s: %s, %s of %s%s", side == SIDE_OLD ? "Old" : "New",
			     profile->path, weight_text(event, event->total).text, event->name,
			     detail);
	}
	if (comparison->slowdown)
		warnings_add(
			&page->above,
			"A fixed loop took %.2f times as long beside the new run as beside the old.",
			comparison->slowdown);
	if (!comparison->is_exact)
		warnings_add(&page->above,
			     "\"Could be\" allows for %ssampling, and %g%% of noise between runs.",
			     comparison->slowdown_doubt ? "the machine's speed, " : "",
			     100 * comparison->options.noise);
}

static void page_init(struct page *page, const struct comparison *comparison,
		      const struct difference_options *options)
{
	size_t shown = 0, changed = 0;

	describe_sides(page, comparison);
	VECTOR_FOR_EACH (row, &comparison->differences.rows) {
		if (!options->wants_all &&
		    (shown == MOST_ROWS || !is_worth_showing(comparison, row)))
			continue;
		VECTOR_PUSH(&page->rows, row);
		shown++;
		changed += row->verdict != VERDICT_SAME;
	}
	if (!comparison->options.is_by_share || comparison->options.symbol)
		VECTOR_PUSH(&page->rows, &comparison->total);
	size_t left = comparison->differences.rows.count - shown;

	if (left)
		page->below = xasprintf("%s more row%s, of which %s changed; --all shows them.",
					with_commas(left).text, plural(left),
					changed < comparison->changed ?
						with_commas(comparison->changed - changed).text :
						"none");
}

static void page_deinit(struct page *page)
{
	warnings_deinit(&page->above);
	VECTOR_DEINIT(&page->rows);
	free(page->below);
}

static void print_table(const struct terminal *terminal, const struct comparison *comparison,
			const struct page *page)
{
	static const enum style styles[] = { STYLE_PLAIN, STYLE_HOT, STYLE_WARM };
	CLEANUP(table_deinit) struct table table = { 0 };
	CLEANUP(cells_deinit) struct cells cells = { 0 };

	VECTOR_FOR_EACH (row, &page->rows) {
		describe(&cells, comparison, *row);
		for (size_t i = table.columns.count; i < cells.count; i++)
			table_add_column(&table, cells.items[i].heading,
					 cells.items[i].kind == CELL_NUMBER);
		for (size_t i = 0; i < cells.count; i++)
			table_add_text(&table, styles[(*row)->verdict], cells.items[i].text);
	}
	table_print(&table, terminal);
}

void difference_print_text(const struct terminal *terminal, const struct comparison *comparison,
			   const struct difference_options *options)
{
	CLEANUP(page_deinit) struct page page = { 0 };
	AUTO_FREE char *summary = difference_summary(comparison);
	AUTO_FREE char *gate = options->limit >= 0 ? gate_summary(comparison, options) : NULL;

	page_init(&page, comparison, options);
	VECTOR_FOR_EACH (text, &page.above.texts)
		print_remark(terminal, "%s", *text);
	putc('\n', terminal->stream);
	print_table(terminal, comparison, &page);
	if (page.below)
		print_remark(terminal, "%s", page.below);
	if (comparison->options.symbol) {
		putc('\n', terminal->stream);
		side_by_side_print(terminal, comparison, options->wants_all);
	}
	terminal_print(terminal, STYLE_STRONG, "\n%s\n", summary);
	if (gate)
		terminal_print(terminal, gate_fails(comparison, options) ? STYLE_HOT : STYLE_WARM,
			       "%s\n", gate);
}

static void print_markdown_row(FILE *stream, const struct cells *cells, bool is_strong)
{
	for (const struct cell *cell = cells->items; cell < cells->items + cells->count; cell++) {
		AUTO_FREE char *text = xstrdup(cell->text);

		text_shorten(text, LONGEST_MARKDOWN_NAME);
		fputs("| ", stream);
		if (cell->kind == CELL_NAME)
			markdown_print_code(stream, text);
		else
			fprintf(stream, is_strong && cell->kind == CELL_WORD ? "**%s**" : "%s",
				text);
		putc(' ', stream);
	}
	fputs("|\n", stream);
}

static void print_markdown_table(FILE *stream, const struct comparison *comparison,
				 const struct page *page)
{
	CLEANUP(cells_deinit) struct cells cells = { 0 };

	VECTOR_FOR_EACH (row, &page->rows) {
		describe(&cells, comparison, *row);
		if (row == page->rows.items) {
			for (size_t i = 0; i < cells.count; i++)
				fprintf(stream, "| %s ", cells.items[i].heading);
			fputs("|\n", stream);
			for (size_t i = 0; i < cells.count; i++)
				fputs(cells.items[i].kind == CELL_NUMBER ? "|--:" : "|---", stream);
			fputs("|\n", stream);
		}
		print_markdown_row(stream, &cells, (*row)->verdict != VERDICT_SAME);
	}
}

/* As an indented block, which nothing in it can end. */
static void print_markdown_code(FILE *stream, const struct comparison *comparison, bool wants_all)
{
	AUTO_FREE char *text = NULL;
	size_t size = 0;
	struct terminal terminal = { open_memstream(&text, &size) };
	struct span line;

	if (!terminal.stream)
		memory_exhausted();
	side_by_side_print(&terminal, comparison, wants_all);
	fclose(terminal.stream);
	putc('\n', stream);
	for (struct line_reader reader = line_reader_over(text, size);
	     line_reader_next(&reader, &line);)
		fprintf(stream, "    %.*s\n", SPAN_ARGUMENTS(line));
}

static void print_markdown_items(FILE *stream, const char *start, const struct warnings *list)
{
	VECTOR_FOR_EACH (text, &list->texts) {
		fputs(start, stream);
		markdown_print_text(stream, *text);
		putc('\n', stream);
	}
}

void difference_print_markdown(FILE *stream, const struct comparison *comparison,
			       const struct difference_options *options)
{
	CLEANUP(page_deinit) struct page page = { 0 };
	AUTO_FREE char *summary = difference_summary(comparison);
	AUTO_FREE char *gate = options->limit >= 0 ? gate_summary(comparison, options) : NULL;

	page_init(&page, comparison, options);
	fprintf(stream, "### perfcy diff\n\n%s\n\n", summary);
	if (gate)
		fprintf(stream, "**%s**\n\n", gate);
	print_markdown_table(stream, comparison, &page);
	if (page.below)
		fprintf(stream, "\n%s\n", page.below);
	if (comparison->options.symbol)
		print_markdown_code(stream, comparison, options->wants_all);
	putc('\n', stream);
	print_markdown_items(stream, "- ", &page.above);
	print_markdown_items(stream, "- Warning: ", &comparison->warnings);
}
