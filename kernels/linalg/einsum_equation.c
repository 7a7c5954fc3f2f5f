// The messages that have no prefix are those which tfjs-core's specs pin.
#include "kernels/linalg/einsum_equation.h"

#include "runtime/attr.h"

static bool is_space(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

static int32_t count_arrows(const char* text) {
  int32_t arrows = 0;
  for (char previous = 0; *text; text++) {
    arrows += previous == '-' && *text == '>';
    if (!is_space(*text)) previous = *text;
  }
  return arrows;
}

// The label of an axis under an ellipsis. They are counted from the last, since they broadcast.
static char ellipsis_label(int32_t from_end) { return (char)(' ' - from_end); }

// Reads labels up to the next comma or arrow, or the end, and moves *text past that. An ellipsis becomes one dot.
static Status read_term(const char** text, Labels* labels) {
  *labels = (Labels){0};
  for (int32_t count = 0; **text;) {
    const char label = *(*text)++;
    if (label == ',' || label == '>') break;
    if (is_space(label) || label == '-') continue;
    if (label == '.') {
      ENSURE(**text == '.' && (*text)[1] == '.' && !has_label(labels, '.'), "a term's dots must be one ellipsis");
      *text += 2;
    } else {
      ENSURE(!has_label(labels, label), "the label %c is repeated within a term, which is not implemented yet", label);
      ENSURE(count++ < MAX_RANK, "a term's rank is above the limit of %d", MAX_RANK);
    }
    append_label(labels, label);
  }
  return OK;
}

// Puts `count` axes in the place of a term's ellipsis.
static Status expand_ellipsis(Labels* labels, int32_t count) {
  const Labels term = *labels;
  ENSURE((int32_t)strlen(term.text) - 1 + count <= MAX_RANK, "a term's rank is above the limit of %d", MAX_RANK);
  *labels = (Labels){0};
  for (const char* label = term.text; *label; label++) {
    if (*label != '.') append_label(labels, *label);
    while (*label == '.' && count > 0) append_label(labels, ellipsis_label(--count));
  }
  return OK;
}

// Takes the lengths of an input's labels from its shape. *ellipsis_rank is the most axes under an ellipsis so far.
static Status measure_term(Equation* equation, int32_t input, const Shape* shape, int32_t* ellipsis_rank) {
  Labels* labels = &equation->inputs[input];
  const bool has_ellipsis = has_label(labels, '.');
  const int32_t unnamed = shape->rank - (int32_t)strlen(labels->text) + has_ellipsis;
  ENSURE(has_ellipsis || unnamed == 0, "the term '%s' does not fit an input of shape %s", labels->text,
         shape_text(shape));
  ENSURE(unnamed >= 0, "term %d has more labels than its input of shape %s has axes", input + 1, shape_text(shape));
  TRY(expand_ellipsis(labels, unnamed));
  *ellipsis_rank = max_i32(*ellipsis_rank, unnamed);
  for (int32_t axis = shape->rank - 1; axis >= 0; axis--) {
    const char label = labels->text[axis];
    const int32_t own = shape->dims[axis];
    int32_t* length = &equation->lengths[(int)label];
    if (input == 1 && has_label(&equation->inputs[0], label) && *length != own) {
      ENSURE_VERBATIM(label <= ellipsis_label(0) && (*length == 1 || own == 1),
                      "Expected dimension %d at axis %d of input shaped %s, but got dimension %d", *length, axis,
                      shape_text(shape), own);
      char* dropped = strchr(equation->inputs[own == 1].text, label);
      memmove(dropped, dropped + 1, strlen(dropped));
      if (own == 1) continue;
    }
    *length = own;
  }
  return OK;
}

// Checks the characters, and counts the terms before the arrow.
static Status count_terms(const char* text, int32_t* terms) {
  const int32_t arrows = count_arrows(text);
  ENSURE_VERBATIM(arrows > 0, "Equations without an arrow are not supported.");
  ENSURE_VERBATIM(arrows == 1, "Equation must contain exactly one arrow (\"->\").");
  *terms = 1;
  for (int32_t arrow_characters = 0; *text; text++) {
    const char c = *text;
    arrow_characters += c == '-' || c == '>';
    *terms += c == ',';
    ENSURE(arrow_characters <= 2 && (c != ',' || arrow_characters == 0), "the equation has a stray '%c'", c);
    // The shim turns every character outside ASCII into a question mark, so those cannot be told apart.
    ENSURE(is_space(c) || (c > ' ' && c != '?'), "labels must be printable ASCII characters other than '?'");
  }
  return OK;
}

Status read_equation(const Op* op, Equation* equation) {
  const char* text = "";
  int32_t terms = 0;
  TRY(attr_text(op, "equation", &text));
  TRY(count_terms(text, &terms));
  ENSURE_VERBATIM(terms == op->input_count, "Expected %d input tensors, received %d", terms, op->input_count);
  ENSURE_VERBATIM(terms <= 2, "Support for more than 2 input tensors is not implemented yet.");

  equation->inputs[1] = (Labels){0};
  for (int32_t i = 0; i < terms; i++) TRY(read_term(&text, &equation->inputs[i]));
  TRY(read_term(&text, &equation->output));
  for (const char* label = equation->output.text; *label; label++) {
    ENSURE_VERBATIM(*label == '.' || has_label(&equation->inputs[0], *label) || has_label(&equation->inputs[1], *label),
                    "Output subscripts contain the label %c not present in the input subscripts.", *label);
  }

  int32_t ellipsis_rank = 0;
  for (int32_t i = 0; i < terms; i++) TRY(measure_term(equation, i, &op_input(op, i)->shape, &ellipsis_rank));
  ENSURE(ellipsis_rank == 0 || has_label(&equation->output, '.'),
         "the inputs have %d axes under an ellipsis, so the output needs one too", ellipsis_rank);
  return expand_ellipsis(&equation->output, ellipsis_rank);
}
