# RUN: %check
import matplotlib.pyplot as plt


def look_ok(x):
    plt.imshow(x)
    plt.show()


def saved_bad(rows):
    for x in rows:
        plt.figure()
        # CHECK: :[[#@LINE-1]]:9: warning[graph-growth]
        plt.savefig("a.png")


def shown_later_ok(rows):
    for x in rows:
        plt.figure()
    look_ok(rows)


def filled_later_ok(rows):
    pages = []
    for _ in rows:
        pages.append(plt.figure())
    for page in pages:
        page.savefig("page.png")


def one_for_each_kind_note(curves):
    for name in curves.classes:
        plt.figure()
        # CHECK: :[[#@LINE-1]]:9: note[graph-growth]
        plt.plot(curves[name])
        plt.savefig(name)
