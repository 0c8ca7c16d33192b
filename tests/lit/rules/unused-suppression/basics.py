# RUN: %check
from torch import nn


def hides_a_finding_ok(g: nn.GRUCell, data):
    for x in data:
        print(g(x).item())  # oomlint: ignore[missing-no-grad] measured on purpose


def hides_nothing_note(data):
    print(data)  # oomlint: ignore[missing-no-grad] nothing is recorded here
    # CHECK: :[[#@LINE-1]]:{{[0-9]+}}: note[unused-suppression]


def names_no_rule_note(data):
    print(data)  # oomlint: ignore[missing-grad] there is no such rule
    # CHECK: :[[#@LINE-1]]:{{[0-9]+}}: note[unused-suppression]


def has_no_brackets_note(data):
    print(data)  # oomlint: ignore
    # CHECK: :[[#@LINE-1]]:{{[0-9]+}}: note[unused-suppression] this comment names no rule


def has_a_blank_ok(g: nn.GRUCell, data):
    for x in data:
        print(g(x).item())  # oomlint: ignore [missing-no-grad] measured on purpose
