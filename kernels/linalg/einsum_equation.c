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

// Reads labels up to the next comma or arrow, or the end, and moves *text past that.
static Status read_term(const char** text, Labels* labels) {
  *labels = (Labels){0};
  for (int32_t count = 0; **text;) {
    const char label = *(*text)++;
    if (label == ',' || label == '>') break;
    if (is_space(label) || label == '-') continue;
    ENSURE(label != '.', "the ellipsis notation is not supported");
    ENSURE(!has_label(labels, label), "the label %c is repeated within a term, which is not implemented yet", label);
    ENSURE(count++ < MAX_RANK, "a term's rank is above the limit of %d", MAX_RANK);
    append_label(labels, label);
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
    ENSURE_VERBATIM(has_label(&equation->inputs[0], *label) || has_label(&equation->inputs[1], *label),
                    "Output subscripts contain the label %c not present in the input subscripts.", *label);
  }

  for (int32_t i = 0; i < terms; i++) {
    const Shape* shape = &op_input(op, i)->shape;
    const char* labels = equation->inputs[i].text;
    ENSURE((int32_t)strlen(labels) == shape->rank, "the term '%s' does not fit an input of shape %s", labels,
           shape_text(shape));
    for (int32_t axis = 0; axis < shape->rank; axis++) {
      int32_t* length = &equation->lengths[(int)labels[axis]];
      const bool is_known = i == 1 && has_label(&equation->inputs[0], labels[axis]);
      ENSURE_VERBATIM(!is_known || *length == shape->dims[axis],
                      "Expected dimension %d at axis %d of input shaped %s, but got dimension %d", *length, axis,
                      shape_text(shape), shape->dims[axis]);
      *length = shape->dims[axis];
    }
  }
  return OK;
}
