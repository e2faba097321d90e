// The Python binding: checks every argument, and turns values into places and back.
#include "masks.hpp"
#include "prover.hpp"
#include "search.hpp"

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/shared_ptr.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <chrono>
#include <stdexcept>

namespace nb = nanobind;
using namespace nb::literals;
using namespace suffice;

namespace {

template <class T> using Array = nb::ndarray<const T, nb::ndim<1>, nb::c_contig, nb::device::cpu>;
using PartIn = std::tuple<int, std::vector<double>, bool, double, double>; // how many trees, and their `Arithmetic`
using BlendIn = std::pair<std::vector<Array<double>>, double>;             // the levels of each link, and the need
using Literals = std::vector<std::pair<int, Cells>>;

struct Expired : std::exception {
    const char *what() const noexcept override { return "the deadline has passed"; }
};

void require(bool condition, const char *fault) {
    if (!condition)
        throw std::invalid_argument(fault);
}

template <class T> std::vector<T> copy(const Array<T> &array) { return {array.data(), array.data() + array.size()}; }

double steady() { return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count(); }

double clock_offset; // time.monotonic() less steady()

Cells read_cells(const Ensemble &ensemble, int feature, const Cells &edges) {
    require(feature >= 0 && feature < ensemble.features(), "no such feature");
    require(edges.size() % 2 == 0 && std::is_sorted(edges.begin(), edges.end()) &&
                (edges.empty() || (edges.front() >= 0 && edges.back() <= ensemble.axes[feature].size())),
            "cells are out of range");
    Cells cells, places;
    for (size_t i = 0; i < edges.size(); i += 2)
        append(cells, edges[i], edges[i + 1]);
    ensemble.axes[feature].to_places(cells, places);
    return places;
}

Clause read_clause(const Ensemble &ensemble, const Literals &literals) {
    Clause clause;
    for (const auto &[feature, edges] : literals)
        clause.push_back({feature, read_cells(ensemble, feature, edges)});
    return clause;
}

std::vector<int> locate(const Ensemble &ensemble, const std::vector<double> &point) {
    require(point.size() == ensemble.axes.size(), "a point needs one value a feature");
    std::vector<int> places(point.size());
    for (size_t f = 0; f < point.size(); ++f)
        places[f] = ensemble.axes[f].locate(point[f]);
    return places;
}

std::shared_ptr<Ensemble> make_ensemble(const std::vector<std::tuple<int, Array<double>, Array<double>>> &axes_in,
                                        Array<int> feature, Array<int> left, Array<int> right, Array<int> offsets,
                                        Array<int> tests, Array<int> roots, Array<int> outputs, Array<double> values,
                                        int width, const std::vector<PartIn> &parts_in,
                                        const std::vector<BlendIn> &blends_in) {
    const size_t count = feature.size();
    require(left.size() == count && right.size() == count && offsets.size() == count + 1 &&
                outputs.size() == roots.size() && count < 1u << 30 && tests.size() < 1u << 30,
            "the arrays differ in length");
    std::vector<Axis> axes;
    for (const auto &[kind, low, high] : axes_in) {
        require(kind >= Axis::choice && kind <= Axis::integer && high.size() >= 2, "no such kind of feature");
        axes.push_back({static_cast<Axis::Kind>(kind), copy(low), copy(high), {}, {}});
        require(std::is_sorted(axes.back().high.begin(), axes.back().high.end() - 1), "cells are out of order");
    }
    std::vector<Ensemble::Node> nodes(count);
    for (size_t i = 0; i < count; ++i)
        nodes[i] = {feature(i), left(i), right(i), offsets(i), offsets(i + 1)};
    std::vector<Ensemble::Tree> trees;
    std::vector<Arithmetic> parts;
    for (const auto &[own, base, single, divisor, band] : parts_in) {
        require(own >= 0 && trees.size() + own <= roots.size(), "the parts have too many trees");
        for (int t = 0; t < own; ++t)
            trees.push_back({roots(trees.size()), outputs(trees.size()), static_cast<int>(parts.size())});
        parts.push_back({base, single, divisor, band});
    }
    require(trees.size() == roots.size(), "a tree belongs to no part");
    std::vector<Blend> blends;
    for (const auto &[links, need] : blends_in) {
        blends.push_back({{}, need, static_cast<int>(links.size()) - static_cast<int>(parts.size())});
        for (const Array<double> &levels : links)
            blends.back().links.emplace_back(copy(levels));
    }
    return std::make_shared<Ensemble>(std::move(axes), std::move(nodes), copy(tests), std::move(trees), copy(values),
                                      width, parts, std::move(blends));
}

// Looks at the clock and for Ctrl-C. It keeps the GIL while the work is quick, since taking it back from
// a busy thread costs more than most queries do.
struct Watch {
    std::optional<nb::gil_scoped_release> released;
    double deadline = 0, interrupt = 0;

    void start(double monotonic_deadline) {
        deadline = monotonic_deadline - clock_offset;
        interrupt = steady() + 1e-3;
        if (interrupt - 1e-3 >= deadline)
            throw Expired();
    }

    void poll() {
        const double now = steady();
        if (now >= deadline)
            throw Expired();
        if (now < interrupt)
            return;
        released.reset();
        if (PyErr_CheckSignals() != 0)
            throw nb::python_error();
        released.emplace();
        interrupt = now + 0.05;
    }
};

// Gives the status of the attempt, and its words as bytes.
nb::tuple write_proof(nb::handle duel, std::vector<Cells> clauses, nb::callable replay, size_t most_words,
                      double deadline) {
    auto wide = [&](const char *name) { return copy(nb::cast<Array<Gain>>(duel.attr(name))); };
    auto ints = [&](const char *name) { return copy(nb::cast<Array<int>>(duel.attr(name))); };
    const Layout layout{ints("cells"),      ints("first"),      wide("gains"),
                        ints("leaf_tree"),  ints("path_leaf"),  ints("path_side"),
                        ints("range_side"), ints("range_from"), ints("range_to"),
                        ints("piece_link"), ints("piece_low"),  ints("piece_high"),
                        ints("link_tree"),  std::move(clauses), nb::cast<Gain>(duel.attr("need"))};
    Watch watch;
    watch.start(deadline);
    auto ask = [&](const Cells &box) {
        watch.released.reset();
        return nb::cast<bool>(replay(box));
    };
    const Attempt attempt = prove(layout, most_words, ask, [&] { watch.poll(); });
    watch.released.reset();
    return nb::make_tuple(static_cast<int>(attempt.status),
                          nb::bytes(attempt.words.data(), attempt.words.size() * sizeof(Gain)));
}

// A search as Python sees it.
class Session : private Host {
  public:
    Session(std::shared_ptr<const Engine> engine, std::vector<double> near, nb::object classify, nb::object admit)
        : ensemble_(*engine->ensemble), search_(engine, *this, locate(ensemble_, near)), near_(std::move(near)),
          classify_(std::move(classify)), admit_(std::move(admit)), spans_(near_.size(), nb::none()),
          bounds_(near_.size(), {-HUGE_VAL, HUGE_VAL}), mask_(near_.size() / 64 + 1) {}

    nb::object find(nb::list box, nb::tuple classes, double deadline) { return point_of(run(box, classes, deadline)); }

    nb::tuple attempt(nb::list box, nb::tuple classes, double deadline, long long steps) {
        require(steps >= 0 && steps < 1ll << 60, "the steps are out of range");
        const Search::Result result = run(box, classes, deadline, steps);
        return nb::make_tuple(result != Search::Result::spent, point_of(result));
    }

    nb::object pull(const std::vector<double> &point, const std::vector<int> &order, int first, double margin) {
        require(!busy_, "a search answers one query at a time");
        for (int feature : order)
            require(feature >= 0 && feature < ensemble_.features(), "no such feature");
        if (!search_.climber())
            return nb::none();
        std::vector<int> places = locate(ensemble_, point);
        if (!search_.climber()->pull(places, search_.near(), order, first, margin))
            return nb::none();
        return values(places, false);
    }

    // `find` in the box that has the `held` spans of `kept`. Gives the free features that its point moves.
    nb::object probe(nb::int_ held, nb::list kept, nb::tuple classes, double deadline) {
        require(!busy_, "a search answers one query at a time");
        require(kept.size() == spans_.size(), "a box needs one entry a feature");
        while (probed_.size() < spans_.size())
            probed_.append(nb::none());
        read_mask(held, mask_);
        auto holds = [&](size_t f) { return mask_[f / 64] >> f % 64 & 1; };
        for (size_t f = 0; f < spans_.size(); ++f) {
            PyObject *span = holds(f) ? PyList_GetItem(kept.ptr(), f) : Py_None;
            require(span != nullptr, "the box changed during the query");
            if (span != PyList_GetItem(probed_.ptr(), f))
                probed_[f] = nb::handle(span);
        }
        const Search::Result result = run(probed_, classes, deadline);
        if (result == Search::Result::none)
            return nb::none();
        // The constraints' solver may move a value inside its cell, and that can matter.
        const bool admitted = result == Search::Result::admitted;
        const auto point = admitted ? nb::cast<std::vector<double>>(admitted_) : std::vector<double>();
        require(!admitted || point.size() == near_.size(), "a point needs one value a feature");
        for (size_t f = 0; f < spans_.size(); ++f) {
            const bool moved = admitted ? point[f] != near_[f] : search_.point()[f] != search_.near()[f];
            mask_[f / 64] ^= std::uint64_t{holds(f) || moved} << f % 64;
        }
        return write_mask(mask_);
    }

    // `terms` has a row of units for each cell of each feature in turn.
    void weigh(std::vector<double> start, Array<double> terms) {
        require(!busy_, "a search answers one query at a time");
        const size_t units = start.size();
        size_t cells = 0;
        for (const Axis &axis : ensemble_.axes)
            cells += axis.size();
        auto tame = [](double term) { return std::abs(term) < 1e90; };
        require(ensemble_.has_units() && static_cast<int>(units) == ensemble_.blends[0].units &&
                    terms.size() == cells * units && std::all_of(start.begin(), start.end(), tame) &&
                    std::all_of(terms.data(), terms.data() + terms.size(), tame),
                "the terms do not fit");
        Terms &own = search_.terms();
        own.start = std::move(start), own.of.resize(ensemble_.axes.size());
        const double *rows = terms.data();
        for (size_t f = 0; f < own.of.size(); rows += ensemble_.axes[f++].size() * units) {
            own.of[f].clear();
            if (std::any_of(rows, rows + ensemble_.axes[f].size() * units, [](double term) { return term != 0; }))
                for (int cell : ensemble_.axes[f].cell_at)
                    own.of[f].insert(own.of[f].end(), rows + cell * units, rows + (cell + 1) * units);
        }
    }

    long long steps() const { return search_.steps(); }

  private:
    Search::Result run(const nb::list &box, const nb::tuple &classes, double deadline, long long steps = -1) {
        require(!busy_, "a search answers one query at a time");
        require(box.size() == spans_.size(), "a box needs one entry a feature");
        require(!ensemble_.has_units() || !search_.terms().start.empty(), "the units need their terms");
        struct Busy {
            Session &session;
            ~Busy() {
                session.watch_.released.reset();
                session.box_.reset();
                session.busy_ = false;
            }
        } busy{*this};
        busy_ = true;
        box_ = box;
        watch_.start(deadline);
        for (size_t f = 0; f < spans_.size(); ++f)
            if (PyObject *span = PyList_GetItem(box.ptr(), f); span != spans_[f].ptr()) {
                require(span != nullptr, "the box changed during the query");
                restrict(static_cast<int>(f), nb::borrow(span));
            }
        if (!classes.is(classes_)) {
            const auto labels = nb::cast<std::vector<int>>(classes);
            for (int label : labels)
                require(label >= 0 && label < ensemble_.classes(), "no such class");
            search_.want(labels);
            classes_ = classes;
        }
        return steps < 0 ? search_.find() : search_.attempt(steps);
    }

    nb::object point_of(Search::Result result) const {
        if (result == Search::Result::none)
            return nb::none();
        return result == Search::Result::admitted ? admitted_ : values(search_.point());
    }

    void restrict(int feature, nb::object span) {
        const Axis &axis = ensemble_.axes[feature];
        std::pair<double, double> bounds{-HUGE_VAL, HUGE_VAL};
        cells_.clear();
        if (span.is_none()) {
            append(cells_, 0, axis.size());
        } else if (axis.kind == Axis::choice) {
            require(nb::isinstance<nb::int_>(span), "a choice's span is a bit mask");
            choice_.resize(axis.size() / 64 + 1);
            read_mask(span, choice_);
            for (int cell = 0; cell < axis.size(); ++cell)
                if (choice_[cell / 64] >> cell % 64 & 1)
                    append(cells_, cell, cell + 1);
        } else {
            auto [low, high, missing] = nb::cast<std::tuple<double, double, bool>>(span);
            if (axis.kind == Axis::integer)
                low = std::ceil(low), high = std::floor(high);
            if (low <= high) {
                const auto end = std::upper_bound(axis.low.begin(), axis.low.end() - 1, high) - axis.low.begin();
                append(cells_, axis.first_cell_from(low), static_cast<int>(end));
            }
            if (missing)
                append(cells_, axis.missing_cell(), axis.size());
            bounds = {low, high};
        }
        axis.to_places(cells_, places_);
        search_.restrict(feature, places_);
        bounds_[feature] = bounds;
        spans_[feature] = std::move(span);
    }

    // The point of these cells, inside the box if `boxed`, that is nearest to the row.
    nb::object values(const std::vector<int> &places, bool boxed = true) const {
        nb::object point = nb::steal(PyTuple_New(places.size()));
        if (!point.is_valid())
            throw nb::python_error();
        for (size_t f = 0; f < places.size(); ++f) {
            const Axis &axis = ensemble_.axes[f];
            const int cell = axis.cell_at[places[f]];
            double value = axis.low[cell];
            const auto [low, high] = boxed ? bounds_[f] : std::pair{-HUGE_VAL, HUGE_VAL};
            if (!std::isnan(value))
                value = std::min({std::max({std::isnan(near_[f]) ? 0 : near_[f], value, low}), axis.high[cell], high});
            PyTuple_SetItem(point.ptr(), f, nb::float_(value).release().ptr());
        }
        return point;
    }

    void poll() override { watch_.poll(); }

    int classify(const std::vector<int> &places, const std::vector<double> &scores) override {
        watch_.released.reset();
        const int label = nb::cast<int>(classify_(values(places), scores));
        require(label >= 0 && label < ensemble_.classes(), "no such class");
        return label;
    }

    std::optional<Conflict> admit(const Box &box) override {
        watch_.released.reset();
        Box cells;
        for (size_t f = 0; f < box.size(); ++f)
            cells.push_back(ensemble_.axes[f].to_cells(box[f]));
        auto [point, literals, lasting] =
            nb::cast<std::tuple<nb::object, Literals, bool>>(admit_(cells, box_, watch_.deadline + clock_offset));
        if (point.is_none())
            return Conflict{read_clause(ensemble_, literals), lasting};
        admitted_ = std::move(point);
        return std::nullopt;
    }

    const Ensemble &ensemble_;
    Search search_;
    std::vector<double> near_;
    nb::object classify_, admit_, classes_, box_, admitted_;
    std::vector<nb::object> spans_; // the last box: entries that are the same object are not read again
    std::vector<std::pair<double, double>> bounds_;
    std::vector<std::uint64_t> mask_, choice_;
    nb::list probed_;
    Cells cells_, places_;
    Watch watch_;
    bool busy_ = false;
};

} // namespace

void bind_hitting_sets(nb::module_ &m);

NB_MODULE(_native, m) {
    nb::set_leak_warnings(false); // they also fire for explainers that are merely alive at exit
    clock_offset = nb::cast<double>(nb::module_::import_("time").attr("monotonic")()) - steady();
    nb::register_exception_translator([](const std::exception_ptr &thrown, void *) {
        try {
            std::rethrow_exception(thrown);
        } catch (const Expired &) {
            PyErr_SetNone(nb::object(nb::module_::import_("suffice.errors").attr("Undecided")).ptr());
        }
    });

    nb::class_<Ensemble>(m, "Ensemble")
        .def(nb::new_(&make_ensemble), "axes"_a, "feature"_a, "left"_a, "right"_a, "offsets"_a, "tests"_a, "roots"_a,
             "outputs"_a, "values"_a, "width"_a, "parts"_a, "blends"_a)
        .def_ro("importance", &Ensemble::importance)
        .def("evaluate",
             [](const Ensemble &ensemble, const std::vector<double> &point) {
                 std::vector<double> scores;
                 ensemble.score(locate(ensemble, point), scores);
                 return std::make_pair(ensemble.winner(scores), scores);
             })
        .def("blend", [](const Ensemble &ensemble, int label, const std::vector<double> &scores) {
            require(label >= 0 && label < static_cast<int>(ensemble.blends.size()) &&
                        scores.size() == ensemble.blends[label].links.size(),
                    "no such blend");
            const Blend &blend = ensemble.blends[label];
            return std::make_pair(blend.spare(scores.data()), blend.lead(scores.data()));
        });
    m.def("stair_ends", &Stairs::ends);

    nb::class_<Engine>(m, "Engine")
        .def(nb::new_([](std::shared_ptr<const Ensemble> ensemble, const Box &domain_in,
                         const std::vector<Literals> &clauses_in, bool complete, size_t budget, int quick) {
                 require(domain_in.size() == ensemble->axes.size(), "a domain needs one entry a feature");
                 Box domain;
                 for (const Cells &cells : domain_in) {
                     domain.push_back(read_cells(*ensemble, static_cast<int>(domain.size()), cells));
                     require(!domain.back().empty(), "a feature's domain is empty");
                 }
                 std::vector<Clause> clauses;
                 for (const Literals &literals : clauses_in)
                     clauses.push_back(read_clause(*ensemble, literals));
                 return std::make_shared<Engine>(std::move(ensemble), std::move(domain), std::move(clauses), complete,
                                                 std::min<size_t>(budget, 1 << 26), quick);
             }),
             "ensemble"_a, "domain"_a, "clauses"_a, "complete"_a, "budget"_a, "quick"_a = 3);

    nb::class_<Session>(m, "Search")
        .def(nb::init<std::shared_ptr<const Engine>, std::vector<double>, nb::object, nb::object>(), "engine"_a,
             "near"_a, "classify"_a.none(), "admit"_a)
        .def("find", &Session::find, "box"_a, "classes"_a, "deadline"_a)
        .def("attempt", &Session::attempt, "box"_a, "classes"_a, "deadline"_a, "steps"_a)
        .def("pull", &Session::pull, "point"_a, "order"_a, "first"_a, "margin"_a)
        .def("weigh", &Session::weigh, "start"_a, "terms"_a)
        .def("probe", &Session::probe)
        .def_prop_ro("steps", &Session::steps);

    m.def("write_proof", &write_proof, "duel"_a, "clauses"_a, "replay"_a, "most_words"_a, "deadline"_a);

    bind_hitting_sets(m);
}
