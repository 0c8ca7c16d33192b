// A block leaves with the address of one of its fields, from which its start can be worked out.
// RUN: %check
struct Base {
  int kind;
};
struct Stream {
  struct Base base;
  struct {
    struct Base link;
  } inner;
};
struct List {
  struct Base *head;
};

void through_a_parameter_ok(struct Base **out) {
  struct Stream *a = malloc(sizeof *a);
  *out = &a->base;
}

struct Base *returned_ok(void) {
  struct Stream *a = malloc(sizeof *a);
  return (struct Base *)&a->base;
}

void linked_ok(struct List *list) {
  struct Stream *a = malloc(sizeof *a);
  list->head = &a->inner.link;
}

void copied_bad(struct Base *out) {
  struct Stream *a = malloc(sizeof *a);
  // CHECK: :[[#@LINE-1]]:22: {{.*}}[unreleased-buffer] host memory in 'a' is never released
  *out = a->base;
}

int only_read_bad(void) {
  struct Stream *a = malloc(sizeof *a);
  // CHECK: :[[#@LINE-1]]:22: {{.*}}[unreleased-buffer] host memory in 'a' is never released
  struct Base *b;
  b = &a->base;
  return b->kind;
}
