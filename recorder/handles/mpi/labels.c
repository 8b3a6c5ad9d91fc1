#include "recorder/handles/mpi/labels.h"

#include "recorder/handles/mpi/known.h"

enum { LISTED_ATTRIBUTES = 8, NAME_BYTES = 128 };

struct mpi_label {
    char name[NAME_BYTES];
    uint32_t keyvals[LISTED_ATTRIBUTES];
    unsigned count;
    bool more;
};

static bool on_predefined_comm;

/* MPICH's keyvals are readable only in hexadecimal. */
static char *write_keyval(char *text, uint32_t keyval)
{
    unsigned base = keyval >> 16 ? 16 : 10, digits = 1;
    text = stpcpy(text, base == 16 ? "keyval 0x" : "keyval ");
    for (uint32_t rest = keyval / base; rest; rest /= base)
        digits++;
    text[digits] = '\0';
    for (unsigned i = digits; i--; keyval /= base)
        text[i] = "0123456789abcdef"[keyval % base];
    return text + digits;
}

const char *labels_at_birth(const struct invocation *in, enum handle_kind kind, mpi_handle value,
                            char text[LABEL_BYTES])
{
    if (kind != HANDLE_MPI_KEYVAL)
        return kind == HANDLE_MPI_FILE ? mpi_pointer(in, ROLE_text) : NULL;
    write_keyval(text, value);
    return text;
}

static void publish(const struct known *known, struct mpi_label label)
{
    char text[LABEL_BYTES], *end = stpcpy(text, label.name);
    if (label.count)
        end = stpcpy(stpcpy(end, *label.name ? ", with " : "with "),
                     label.count > 1 ? "attributes of " : "an attribute of ");
    for (unsigned i = 0; i < label.count; i++)
        end = write_keyval(stpcpy(end, i ? ", " : ""), label.keyvals[i]);
    strcpy(end, label.count && label.more ? " and more" : "");
    handle_relabel(known->kind, known->value, text);
}

static void set_attribute(struct mpi_label *label, uint32_t keyval, bool present)
{
    unsigned at = 0;
    while (at < label->count && label->keyvals[at] != keyval)
        at++;
    if (!present && at < label->count)
        label->keyvals[at] = label->keyvals[--label->count];
    else if (present && at == LISTED_ATTRIBUTES)
        label->more = true;
    else if (present && at == label->count)
        label->keyvals[label->count++] = keyval;
}

/* Sets the name, or else an attribute. */
static void change(struct known *known, const char *name, uint32_t keyval, bool present)
{
    pool_lock();
    if (!known->label && (known->label = pool_take(sizeof *known->label)))
        *known->label = (struct mpi_label){0};
    struct mpi_label label = known->label ? *known->label : (struct mpi_label){0};
    if (name)
        *(char *)mempcpy(label.name, name, strnlen(name, NAME_BYTES - 1)) = '\0';
    else
        set_attribute(&label, keyval, present);
    if (known->label)
        *known->label = label;
    pool_unlock();
    publish(known, label);
}

/* Each keyval's own callback decides whether its attribute is copied. */
static void copy_attributes(const struct known *from, struct known *to)
{
    struct mpi_label label = from->label && to ? *from->label : (struct mpi_label){0};
    for (unsigned i = 0; i < label.count; i++) {
        uintptr_t value;
        int found = false;
        if (!known_find(HANDLE_MPI_KEYVAL, label.keyvals[i]))
            continue;
        if (to->kind == HANDLE_MPI_COMM)
            mpi.Comm_get_attr(to->value, label.keyvals[i], &value, &found);
        else
            mpi.Type_get_attr(to->value, label.keyvals[i], &value, &found);
        if (found)
            change(to, NULL, label.keyvals[i], true);
    }
}

static struct known *subject_of(const struct invocation *in)
{
    const struct mpi_handle_argument *first = in->call->handles;
    if (!mpi_has(in, ROLE_object))
        return known_find(first->kind, mpi_handle_of(first->kind, in->arguments[first->position]));
    mpi_handle object = mpi_word(in, ROLE_object);
    return known_find(HANDLE_MPI_COMM, object) ?: known_find(HANDLE_MPI_TYPE, object) ?: known_find(HANDLE_MPI_WIN, object);
}

void labels_after(const struct invocation *in)
{
    struct known *subject = subject_of(in);
    if (!subject)
        return;
    if (in->call->rule == RULE_duplicate)
        return copy_attributes(subject, known_made_by(in));
    if (in->call->rule == RULE_name)
        return change(subject, mpi_pointer(in, ROLE_text) ?: "", 0, false);
    on_predefined_comm |= subject->permanent && subject->kind == HANDLE_MPI_COMM;
    change(subject, NULL, mpi_int(in, ROLE_key), in->call->rule == RULE_attribute);
}

void labels_free(struct mpi_label *label)
{
    pool_free(label, sizeof *label);
}

bool labels_on_predefined_comm(void)
{
    return on_predefined_comm;
}
