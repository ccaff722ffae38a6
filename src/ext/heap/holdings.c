#include "ext/heap/holdings.h"

#include "ext/heap/heap.h"

/* Bytes in each pool, and a count: of an object's references, or of a type's instances. */
enum { HOST, GPU, COUNT, PARTS };

typedef struct {
    int64_t in[PARTS];
} amount;

/* Amounts by key. Starts as {0}. */
typedef struct {
    rc_table index;
    rc_array amounts;
} ledger;

typedef struct {
    PyObject_HEAD
    ledger objects; /* the bytes under each */
    ledger names;   /* and under all the roots of one name, since a root has no address */
    ledger types;
} holdings_object;

/* The sums over one snapshot. */
typedef struct {
    rc_heap *heap;
    PyObject *labels; /* of the first roots; the heap has the keys of the rest */
    amount *totals;   /* by node */
    amount *gains;
} view;

static bool refuse(rc_status status)
{
    rc_ext_raise(status);
    return false;
}

static void add(amount *sum, amount more, int sign)
{
    for (int part = 0; part < PARTS; part++)
        sum->in[part] += sign * more.in[part];
}

static amount *ledger_find(const ledger *book, uint64_t key)
{
    uint32_t at = rc_table_get(&book->index, key);
    return at == RC_TABLE_ABSENT || !book->amounts.items ? NULL
                                                         : (amount *)book->amounts.items + at;
}

static amount ledger_get(const ledger *book, uint64_t key)
{
    const amount *found = ledger_find(book, key);
    return found ? *found : (amount){0};
}

static bool ledger_add(ledger *book, uint64_t key, amount more)
{
    amount *entry = ledger_find(book, key);
    if (entry) {
        add(entry, more, 1);
        return true;
    }
    entry = rc_array_push(&book->amounts, sizeof *entry);
    if (entry)
        *entry = more;
    return entry && rc_table_set(&book->index, key, (uint32_t)book->amounts.count - 1);
}

static void ledger_free(ledger *book)
{
    rc_table_free(&book->index);
    rc_array_free(&book->amounts);
}

/* With its type, as another object may take a freed one's place. */
static uint64_t object_key(PyObject *object)
{
    return (uintptr_t)object ^ rc_mix((uintptr_t)Py_TYPE(object));
}

/* All that native code holds goes under one name. */
static uint64_t name_key(const view *look, rc_node top)
{
    Py_ssize_t labelled = PyList_GET_SIZE(look->labels);
    if (top >= look->heap->roots.count)
        return 0;
    PyObject *name = top < labelled ? PyList_GET_ITEM(look->labels, top)
                                    : PyList_GET_ITEM(look->heap->keys, top - labelled);
    return PyUnicode_CheckExact(name) ? (uint64_t)PyObject_Hash(name) : 1;
}

static void add_size(void *totals, rc_node node, rc_bytes bytes)
{
    add((amount *)totals + node, (amount){{(int64_t)bytes.host, (int64_t)bytes.gpu}}, 1);
}

static void view_close(view *look)
{
    free(look->totals);
    free(look->gains);
}

static bool view_open(PyObject *heap, PyObject *labels, view *look)
{
    *look = (view){.heap = (rc_heap *)heap, .labels = labels};
    if (strcmp(Py_TYPE(heap)->tp_name, "reclaim._core.Heap") != 0)
        return refuse(RC_ERR_INVALID);
    const rc_forest *forest = rc_heap_forest(look->heap);
    if (!forest)
        return false;
    if (PyList_GET_SIZE(labels) + PyList_GET_SIZE(look->heap->keys) < look->heap->roots.count)
        return refuse(RC_ERR_INVALID);
    look->totals = calloc((size_t)look->heap->graph.count + 1, sizeof *look->totals);
    look->gains = calloc((size_t)look->heap->graph.count + 1, sizeof *look->gains);
    if (!look->totals || !look->gains)
        return refuse(RC_ERR_NOMEM);
    rc_heap_each_size(look->heap, add_size, look->totals);
    for (uint32_t i = forest->reached; i-- > 0;) {
        rc_node node = forest->order[i];
        if (forest->parent[node] != node)
            add(&look->totals[forest->parent[node]], look->totals[node], 1);
    }
    const rc_graph *graph = forest->graph;
    for (rc_node node = 0; node < graph->count; node++)
        look->totals[node].in[COUNT] = graph->first[node + 1] - graph->first[node];
    return true;
}

/* Enters the snapshot in the ledgers. `objects` may be NULL. */
static bool record(const view *look, ledger *objects, ledger *names, ledger *types)
{
    const rc_forest *forest = &look->heap->forest;
    bool ok = true;
    for (uint32_t i = 0; ok && i < forest->reached; i++) {
        rc_node node = forest->order[i];
        PyObject *object = rc_heap_object(look->heap, node);
        if (forest->parent[node] == node)
            ok = ledger_add(names, name_key(look, node), look->totals[node]);
        if (ok && object)
            ok = ledger_add(types, (uintptr_t)Py_TYPE(object), (amount){{[COUNT] = 1}}) &&
                 (!objects || ledger_add(objects, object_key(object), look->totals[node]));
    }
    return ok || refuse(RC_ERR_NOMEM);
}

static void holdings_dealloc(PyObject *self)
{
    holdings_object *old = (holdings_object *)self;
    ledger_free(&old->objects);
    ledger_free(&old->names);
    ledger_free(&old->types);
    Py_TYPE(self)->tp_free(self);
}

static PyObject *holdings_new(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *heap;
    PyObject *labels;
    if (!PyArg_ParseTuple(args, "OO!:Holdings", &heap, &PyList_Type, &labels))
        return NULL;
    view look;
    holdings_object *self = NULL;
    if (view_open(heap, labels, &look))
        self = (holdings_object *)type->tp_alloc(type, 0);
    if (self && !record(&look, &self->objects, &self->names, &self->types))
        Py_CLEAR(self);
    view_close(&look);
    return (PyObject *)self;
}

/* A root's gain is that of its value, which may be a new one that only replaced another. So no
 * top gains more than all those of its name did. */
static void find_gains(const holdings_object *old, const ledger *names, view *look)
{
    const rc_forest *forest = &look->heap->forest;
    for (uint32_t i = forest->reached; i-- > 0;) {
        rc_node node = forest->order[i];
        rc_node parent = forest->parent[node];
        PyObject *object = rc_heap_object(look->heap, node);
        if (object) {
            look->gains[node] = look->totals[node];
            add(&look->gains[node], ledger_get(&old->objects, object_key(object)), -1);
        }
        if (parent != node && parent < look->heap->roots.count)
            add(&look->gains[parent], look->gains[node], 1);
        if (parent != node)
            continue;
        amount most = ledger_get(names, name_key(look, node));
        add(&most, ledger_get(&old->names, name_key(look, node)), -1);
        for (int pool = 0; pool <= GPU; pool++)
            if (look->gains[node].in[pool] > most.in[pool])
                look->gains[node].in[pool] = most.in[pool];
    }
}

/* Takes the gain of each of these objects from all that holds it, and returns the sum. */
static amount excuse(view *look, PyObject *excused)
{
    const rc_forest *forest = &look->heap->forest;
    amount sum = {0};
    for (Py_ssize_t i = 0; i < PyList_GET_SIZE(excused); i++) {
        rc_node node = rc_heap_node(look->heap, PyList_GET_ITEM(excused, i));
        if (node == RC_NO_NODE || !rc_forest_has(forest, node))
            continue;
        amount gain = look->gains[node];
        gain.in[COUNT] = 0;
        add(&sum, gain, 1);
        for (rc_node below = RC_NO_NODE; node != below; below = node, node = forest->parent[node])
            add(&look->gains[node], gain, -1);
    }
    return sum;
}

/* Follows most of the gain down to the object that it piles up in: one that has more items, or a
 * new one with no other like it, as at the head of a chain. */
static rc_node descend(const holdings_object *old, const view *look, rc_node node, int pool)
{
    const rc_graph *graph = &look->heap->graph;
    int64_t enough = look->gains[node].in[pool] / 2 + 1;
    while (node < look->heap->roots.count || look->gains[node].in[COUNT] < 2) {
        rc_node older = RC_NO_NODE;
        rc_node newer = RC_NO_NODE;
        bool several = false;
        for (uint32_t e = graph->first[node]; e < graph->first[node + 1]; e++) {
            rc_node child = graph->targets[e];
            if (child == node || look->heap->forest.parent[child] != node ||
                look->gains[child].in[pool] < enough)
                continue;
            if (ledger_find(&old->objects, object_key(rc_heap_object(look->heap, child)))) {
                older = child;
                break;
            }
            several |= newer != RC_NO_NODE && newer != child;
            newer = child;
        }
        if (older == RC_NO_NODE)
            return newer == RC_NO_NODE || several ? node : newer;
        node = older;
    }
    return node;
}

static PyObject *list_holders(const holdings_object *old, const view *look, int64_t least_bytes)
{
    const rc_forest *forest = &look->heap->forest;
    PyObject *rows = PyList_New(0);
    for (rc_node top = 0; rows && top < look->heap->graph.count; top++) {
        amount gain = look->gains[top];
        if (forest->parent[top] != top || (gain.in[HOST] < least_bytes && gain.in[GPU] <= 0))
            continue;
        rc_node holder = descend(old, look, top, gain.in[GPU] > 0 ? GPU : HOST);
        rc_list_add(&rows, Py_BuildValue("(NLL)", rc_heap_path_to(look->heap, holder),
                                         (long long)gain.in[HOST], (long long)gain.in[GPU]));
    }
    return rows;
}

/* Each type is listed at its first instance, and then its count is taken out. */
static PyObject *list_types(const holdings_object *old, ledger *types, const view *look)
{
    PyObject *rows = PyList_New(0);
    for (rc_node node = 0; rows && node < look->heap->graph.count; node++) {
        PyObject *object = rc_heap_object(look->heap, node);
        uint64_t key = object ? (uintptr_t)Py_TYPE(object) : 0;
        int64_t more = ledger_get(types, key).in[COUNT] - ledger_get(&old->types, key).in[COUNT];
        if (object && more > 0 && ledger_add(types, key, (amount){{[COUNT] = -more}}))
            rc_list_add(&rows, Py_BuildValue("(OL)", Py_TYPE(object), (long long)more));
    }
    return rows;
}

static PyObject *holdings_gains(PyObject *self, PyObject *args)
{
    const holdings_object *old = (holdings_object *)self;
    PyObject *heap;
    PyObject *labels;
    PyObject *excused;
    long long least;
    if (!PyArg_ParseTuple(args, "OO!O!L:gains", &heap, &PyList_Type, &labels, &PyList_Type,
                          &excused, &least))
        return NULL;
    view look;
    ledger names = {0};
    ledger types = {0};
    PyObject *result = NULL;
    if (view_open(heap, labels, &look) && record(&look, NULL, &names, &types)) {
        find_gains(old, &names, &look);
        amount cached = excuse(&look, excused);
        PyObject *holders = list_holders(old, &look, least);
        result = Py_BuildValue("(NN(LL))", holders, holders ? list_types(old, &types, &look) : NULL,
                               (long long)cached.in[HOST], (long long)cached.in[GPU]);
    }
    ledger_free(&names);
    ledger_free(&types);
    view_close(&look);
    return result;
}

static PyMethodDef holdings_methods[] = {
    {"gains", holdings_gains, METH_VARARGS, NULL},
    {0},
};

static PyTypeObject holdings_type = {
    RC_TYPE_HEAD,
    .tp_name = "reclaim._core.Holdings",
    .tp_basicsize = sizeof(holdings_object),
    .tp_new = holdings_new,
    .tp_dealloc = holdings_dealloc,
    .tp_methods = holdings_methods,
};

int rc_ext_add_holdings(PyObject *module)
{
    return PyModule_AddType(module, &holdings_type);
}
