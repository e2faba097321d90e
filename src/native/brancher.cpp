#include "brancher.hpp"

namespace suffice {
namespace {

// What a tie between leaves costs when choosing a split, so that ties are split too. Gains are
// scaled to about 2^50 in all, which makes this negligible beside any real difference.
constexpr Gain tie = 1 << 20;

// A box is swept again while a sweep takes a third of its slack, up to these many times.
constexpr int root_sweeps = 10, inner_sweeps = 3;

// Splits after which crowded lanes are given out again, or a coarse table is compiled again.
constexpr int crowded_depth = 10;

// The best leaf in both masks. Every open segment has a live leaf, so there is one.
template <bool Wide> inline int best_of(const Word *alive, const Word *mask) {
    int word = 0;
    if (Wide)
        while (!(alive[word] & mask[word]))
            ++word;
    return word * 64 + lowest_bit(alive[word] & mask[word]);
}

} // namespace

Brancher::Brancher(const Ensemble &ensemble, const Contest &contest, std::shared_ptr<const Table> table, int quick)
    : table_(std::move(table)), quick_(quick), domains_(*table_), root_(table_->words), near_(table_->first.size() - 1),
      is_stale_(table_->trees.size()), is_open_(near_.size()), loss_(table_->start.size()) {
    int words = 0, widest = 1;
    allowed_at_.reserve(table_->slots.size());
    for (const Table::Slot &slot : table_->slots) {
        allowed_at_.push_back(words);
        words += table_->trees[slot.tree].words;
        widest = std::max(widest, table_->trees[slot.tree].words);
    }
    allowed_.resize(words);
    scratch_.resize(widest);
    if (!ensemble.blends.empty() && !contest.others.empty())
        tally_ = std::make_unique<Tally>(ensemble, contest.label, *table_);
}

template <bool Wide> void Brancher::allowed(const Table::Slot &slot, Word *out) const {
    const int words = Wide ? table_->trees[slot.tree].words : 1;
    const int *rank = domains_.ranks(), *edge = &table_->edges[slot.edge];
    const Word *mask = &table_->masks[slot.mask];
    if (!Wide) {
        Word any = 0;
        for (int s = 0; s < slot.segments; ++s)
            any |= mask[s] & (Word{0} - (rank[edge[s]] != rank[edge[s + 1]]));
        *out = any;
        return;
    }
    std::fill_n(out, words, 0);
    for (int s = 0; s < slot.segments; ++s, mask += words)
        if (rank[edge[s]] != rank[edge[s + 1]])
            for (int w = 0; w < words; ++w)
                out[w] |= mask[w];
}

void Brancher::reset(int feature, const Cells &places, int near) {
    const Table &table = *table_;
    table.to_positions(feature, places, positions_);
    domains_.reset(feature, positions_);
    near_[feature] = table.position(feature, near);
    for (int user = table.users[feature]; user < table.users[feature + 1]; ++user) {
        const int index = table.user_slots[user];
        const Table::Slot &slot = table.slots[index];
        Word *out = &allowed_[allowed_at_[index]];
        table.wide ? allowed<true>(slot, out) : allowed<false>(slot, out);
        if (!is_stale_[slot.tree]) {
            is_stale_[slot.tree] = 1;
            stale_.push_back(slot.tree);
        }
    }
}

template <bool Wide> Gain Brancher::slack(const Table::Duel &duel, const Word *alive) const {
    Gain bound = 0;
    for (int t = duel.tree; t < duel.tree_end; ++t) {
        const Table::Tree &tree = table_->trees[t];
        bound += table_->gains[tree.leaf + best_of<Wide>(alive + tree.word, alive + tree.word)];
    }
    return bound - duel.need;
}

// Starts the tally's round with the best leaves, and says whether they may do.
template <bool Wide> bool Brancher::count_votes(const Word *alive) {
    tally_->begin(domains_);
    for (size_t duel = 0; duel < table_->duels.size(); ++duel)
        tally_->bound(static_cast<int>(duel), slack<Wide>(table_->duels[duel], alive));
    return tally_->spare() >= 0;
}

bool Brancher::promising(const Terms &terms) {
    const Table &table = *table_;
    for (int t : stale_) {
        const Table::Tree &tree = table.trees[t];
        const Word *allowed = &allowed_[allowed_at_[tree.slot]];
        for (int w = 0; w < tree.words; ++w) {
            Word alive = ~Word{0};
            for (int s = 0; s < tree.slot_end - tree.slot; ++s)
                alive &= allowed[s * tree.words + w];
            root_[tree.word + w] = alive;
        }
        is_stale_[t] = 0;
    }
    stale_.clear();
    if (tally_) {
        tally_->load(terms);
        return count_votes<true>(root_.data());
    }
    return std::all_of(table.duels.begin(), table.duels.end(), [&](const Table::Duel &duel) {
        return (table.wide ? slack<true>(duel, root_.data()) : slack<false>(duel, root_.data())) >= 0;
    });
}

bool Brancher::search(Judge &judge, const std::vector<Clause> &learned) {
    struct Restore {
        Domains &domains;
        ~Restore() { domains.undo(0); }
    } restore{domains_};
    learned_.clear();
    for (const Clause &clause : learned)
        learn(clause);
    alive_ = root_;
    saved_.clear();
    pending_.clear();
    return table_->wide ? run<true>(judge, 0) : run<false>(judge, 0);
}

// `level` counts the searches by the dual bound that this one lies within.
template <bool Wide> bool Brancher::run(Judge &judge, size_t level) {
    const size_t outer = pending_.size();
    for (long long nodes = 1;; ++nodes) {
        Split split;
        Step step = expand<Wide>(judge, split);
        if (step == Step::split && (level || nodes >= quick_)) {
            if (!level && nodes == quick_ && !pending_.empty()) { // start again, less what the root has removed
                domains_.undo(pending_[0].mark);
                std::copy_n(saved_.begin(), alive_.size(), alive_.begin());
                split = pending_[0].split;
                saved_.clear();
                pending_.clear();
            }
            step = run_dual(judge, level);
        }
        if (step == Step::found || (step == Step::settled && judge.box(*this, true)))
            return true;
        if (step == Step::split) {
            pending_.push_back({split, domains_.mark()});
            saved_.insert(saved_.end(), alive_.begin(), alive_.end());
            take(split, split.low_first);
            continue;
        }
        if (pending_.size() == outer)
            return false;
        const Pending other = pending_.back();
        pending_.pop_back();
        domains_.undo(other.mark);
        std::copy(saved_.end() - alive_.size(), saved_.end(), alive_.begin());
        saved_.resize(saved_.size() - alive_.size());
        take(other.split, !other.split.low_first);
    }
}

// Gives `split`, with the box as it was, if the lanes are too crowded to be of use.
Brancher::Step Brancher::run_dual(Judge &judge, size_t level) {
    if (duals_.size() == level)
        duals_.emplace_back(table_->duels.size());
    std::vector<Dual> &duals = duals_[level];
    if (tally_)
        count_votes<true>(alive_.data());
    for (size_t duel = 0; duel < duals.size(); ++duel)
        if (!duals[duel].start(*table_, static_cast<int>(duel), alive_.data(), domains_, !table_->all_trees,
                               tally_.get()))
            return Step::split;
    const bool crowded = table_->coarse || std::any_of(duals.begin(), duals.end(), std::mem_fn(&Dual::crowded));
    const size_t outer = pending_.size(), mark = domains_.mark();
    const bool single = std::none_of(duals.begin(), duals.end(), std::mem_fn(&Dual::lumped));
    int depth = 0;
    for (Split split;;) {
        const bool root = split.feature < 0;
        Step step = expand_dual(judge, duals, split.feature, split);
        if (crowded && root && step == Step::settled) {
            domains_.undo(mark);
            return Step::split;
        }
        if (crowded && (step == Step::settled || (step == Step::split && depth >= crowded_depth)))
            step =
                (table_->coarse ? judge.box(*this, false) : run_afresh(judge, level + 1)) ? Step::found : Step::closed;
        if (step == Step::found || (step == Step::settled && judge.box(*this, single)))
            return Step::found;
        if (step == Step::split) {
            pending_.push_back({split, domains_.mark(), ++depth});
            std::for_each(duals.begin(), duals.end(), std::mem_fn(&Dual::push));
            take(split, split.low_first);
            continue;
        }
        if (pending_.size() == outer)
            return Step::closed;
        split = pending_.back().split;
        depth = pending_.back().depth;
        domains_.undo(pending_.back().mark);
        pending_.pop_back();
        std::for_each(duals.begin(), duals.end(), std::mem_fn(&Dual::pop));
        take(split, !split.low_first);
    }
}

// Searches the box with new lanes, for the fewer leaves that are left in it.
bool Brancher::run_afresh(Judge &judge, size_t level) {
    const std::vector<Word> before = alive_;
    for (int feature = 0; feature < static_cast<int>(near_.size()); ++feature)
        filter<true>(feature);
    const bool found = run<true>(judge, level);
    alive_ = before;
    return found;
}

Brancher::Step Brancher::expand_dual(Judge &judge, std::vector<Dual> &duals, int first, Split &split) {
    for (int sweeps = 1;; ++sweeps) {
        judge.poll();
        if (!domains_.propagate(learned_))
            return Step::closed;
        guess_ = near_;
        bool gaining = false;
        if (tally_) {
            tally_->begin(domains_);
            std::for_each(duals.begin(), duals.end(), std::mem_fn(&Dual::report));
        }
        const double spare = tally_ ? tally_->spare() : 0;
        for (Dual &dual : duals) {
            const Gain before = dual.slack();
            if (!dual.sweep(domains_, first, near_, guess_))
                return Step::closed;
            gaining |= 3 * dual.slack() < 2 * before;
        }
        if (tally_) {
            if (narrow_blend() == Step::closed)
                return Step::closed;
            gaining = first < 0 || 3 * tally_->spare() < 2 * spare;
        }
        if (gaining && sweeps < (first < 0 ? root_sweeps : inner_sweeps))
            continue;
        auto reaches = [&](Dual &dual) { return tally_ || dual.reaches(guess_); };
        if (repair_guess() && std::all_of(duals.begin(), duals.end(), reaches) && judge.point(guess_))
            return Step::found;
        if (judge.guess(guess_))
            return Step::found;
        split = {};
        bool undecided = false;
        for (Dual &dual : duals)
            undecided |= dual.offer(domains_, split);
        if (tally_)
            tally_->offer(domains_, split);
        if (split.feature >= 0) {
            split.low_first = domains_.ranks()[guess_[split.feature]] < split.rank;
            return Step::split;
        }
        if (!undecided) // otherwise a feature has just been fixed, and the next sweep will see it
            return Step::settled;
    }
}

Brancher::Step Brancher::narrow_blend() {
    if (!tally_->narrow(domains_, guess_))
        return Step::split;
    for (size_t feature = 0; feature < guess_.size(); ++feature)
        if (!domains_.count(static_cast<int>(feature)))
            return Step::closed;
    return Step::narrowed;
}

void Brancher::take(const Split &split, bool low) {
    domains_.narrow(split.feature, [&](int, int rank) { return (rank < split.rank) == low; });
}

template <bool Wide> void Brancher::filter(int feature) {
    const Table &table = *table_;
    for (int user = table.users[feature]; user < table.users[feature + 1]; ++user) {
        const Table::Slot &slot = table.slots[table.user_slots[user]];
        if (Wide) {
            const Table::Tree &tree = table.trees[slot.tree];
            allowed<true>(slot, scratch_.data());
            for (int w = 0; w < tree.words; ++w)
                alive_[tree.word + w] &= scratch_[w];
        } else if (Word &alive = alive_[slot.tree]; alive & (alive - 1)) {
            Word mask;
            allowed<false>(slot, &mask);
            alive &= mask;
        }
    }
}

template <bool Wide> Brancher::Step Brancher::expand(Judge &judge, Split &split) {
    for (Step step = Step::narrowed; step == Step::narrowed;) {
        judge.poll();
        if (!domains_.propagate(learned_))
            return Step::closed;
        domains_.drain([&](int feature) { filter<Wide>(feature); });
        split = {};
        guess_ = near_;
        step = tally_ && !count_votes<Wide>(alive_.data()) ? Step::closed : Step::split;
        for (size_t duel = 0; duel < table_->duels.size() && step == Step::split; ++duel)
            step = weigh<Wide>(static_cast<int>(duel), split);
        if (tally_ && step == Step::split && (step = narrow_blend()) == Step::split)
            tally_->offer(domains_, split);
        if (step == Step::closed)
            return step;
    }
    if (repair_guess() && (tally_ || reaches_needs<Wide>()) && judge.point(guess_))
        return Step::found;
    return split.feature < 0 ? Step::settled : Step::split;
}

template <bool Wide> Brancher::Step Brancher::weigh(int number, Split &split) {
    const Table &table = *table_;
    const Table::Duel &duel = table.duels[number];
    const Gain floor = tally_ ? tally_->floor(number) : 0, room = slack<Wide>(duel, alive_.data()) - floor;
    if (room < 0)
        return Step::closed;
    for (int t = duel.tree; t < duel.tree_end; ++t) {
        const Table::Tree &tree = table.trees[t];
        const Word *alive = &alive_[tree.word];
        if (!Wide && !(*alive & (*alive - 1)))
            continue;
        // Only a feature that the best leaf restricts can take that leaf away.
        const int best = best_of<Wide>(alive, alive);
        for (int i = table.path[tree.leaf + best]; i < table.path[tree.leaf + best + 1]; ++i) {
            const Table::Slot &slot = table.slots[table.path_slots[i]];
            if (domains_.count(slot.feature) > 1)
                add_regret<Wide>(slot, tree, best, room + 1);
        }
    }
    Step step = Step::split;
    for (int feature : open_) {
        is_open_[feature] = 0;
        if (step != Step::closed && apply_regret(number, feature, room, floor, split))
            step = domains_.count(feature) ? Step::narrowed : Step::closed;
    }
    open_.clear();
    return step;
}

template <bool Wide> void Brancher::add_regret(const Table::Slot &slot, const Table::Tree &tree, int best, Gain cap) {
    const Table &table = *table_;
    const int words = Wide ? tree.words : 1;
    const int *rank = domains_.ranks(), *edge = &table.edges[slot.edge];
    const Word *alive = &alive_[tree.word], *mask = &table.masks[slot.mask];
    const Gain *gain = &table.gains[tree.leaf];
    if (pieces_.size() < static_cast<size_t>(slot.segments))
        pieces_.resize(slot.segments);
    int count = 0;
    bool restricted = false;
    for (int s = 0; s < slot.segments; ++s, mask += words) {
        if (rank[edge[s]] == rank[edge[s + 1]])
            continue;
        const int leaf = best_of<Wide>(alive, mask);
        restricted |= leaf != best;
        pieces_[count++] = {rank[edge[s]], leaf == best ? 0 : std::min(gain[best] - gain[leaf], cap) + tie};
    }
    if (!restricted)
        return;
    Loss *loss = &loss_[table.first[slot.feature]];
    if (!is_open_[slot.feature]) {
        is_open_[slot.feature] = 1;
        open_.push_back(slot.feature);
        std::fill_n(loss, domains_.count(slot.feature) + 1, Loss{});
    }
    Gain regret = 0;
    for (int i = 0; i < count; ++i) {
        const Gain given = std::max<Gain>(pieces_[i].second - tie, 0);
        loss[pieces_[i].first].at += given - regret;
        regret = given;
    }
    add_sides(pieces_.data(), count, loss);
}

// Removes the positions that cost more than the slack, and says whether there were any.
// Otherwise offers the feature's best split, and guesses its position of least regret.
bool Brancher::apply_regret(int duel, int feature, Gain slack, Gain floor, Split &split) {
    const int first = table_->first[feature], count = domains_.count(feature);
    Loss *loss = &loss_[first];
    const int near = domains_.ranks()[near_[feature]];
    Gain most = loss[0].at;
    int cheapest = 0;
    for (int rank = 1; rank < count; ++rank) {
        const Gain regret = loss[rank].at += loss[rank - 1].at;
        most = std::max(most, regret);
        cheapest = regret < loss[cheapest].at + (rank <= near) ? rank : cheapest;
    }
    if (most > slack) {
        domains_.narrow(feature, [&](int, int rank) { return loss[rank].at <= slack; });
        return true;
    }
    if (tally_) {
        for (int position = first; domains_.ranks()[position] < count; ++position)
            tally_->bound(duel, position, slack + floor - loss[domains_.ranks()[position]].at);
        tally_->add(duel, feature, loss, count, 1);
    } else {
        offer_splits(feature, loss, count, tie, split);
    }
    guess_[feature] = domains_.at_rank(feature, cheapest);
    return false;
}

// Moves the guess into the box, then to a point that meets the clauses, without backtracking.
bool Brancher::repair_guess() {
    for (size_t feature = 0; feature < guess_.size(); ++feature)
        if (!domains_.has(guess_[feature]))
            guess_[feature] = domains_.nearest(static_cast<int>(feature), guess_[feature]);
    if (satisfies(table_->clauses, guess_))
        return true;
    const size_t mark = domains_.mark();
    bool feasible = domains_.propagate(learned_); // a sweep may have removed positions since
    for (bool moved : {true, false})              // the moves that the trees asked for come first
        for (int feature : table_->tied) {
            if (!feasible || (moved && guess_[feature] == near_[feature]))
                continue;
            const int chosen = guess_[feature] = domains_.nearest(feature, guess_[feature]);
            if (domains_.count(feature) > 1) {
                domains_.narrow(feature, [&](int position, int) { return position == chosen; });
                feasible = domains_.propagate(learned_);
            }
        }
    domains_.undo(mark);
    return feasible;
}

template <bool Wide> bool Brancher::reaches_needs() {
    const Table &table = *table_;
    Word *reached = scratch_.data();
    for (const Table::Duel &duel : table.duels) {
        Gain room = slack<Wide>(duel, alive_.data());
        for (int t = duel.tree; t < duel.tree_end; ++t) {
            const Table::Tree &tree = table.trees[t];
            const int words = Wide ? tree.words : 1;
            const Word *alive = &alive_[tree.word];
            if (!Wide && !(*alive & (*alive - 1)))
                continue;
            std::copy_n(alive, words, reached);
            for (int s = tree.slot; s < tree.slot_end; ++s) {
                const Table::Slot &slot = table.slots[s];
                const int *edge = &table.edges[slot.edge + 1];
                int segment = 0;
                while (edge[segment] <= guess_[slot.feature])
                    ++segment;
                for (int w = 0; w < words; ++w)
                    reached[w] &= table.masks[slot.mask + segment * words + w];
            }
            room -= table.gains[tree.leaf + best_of<Wide>(alive, alive)] -
                    table.gains[tree.leaf + best_of<Wide>(reached, reached)];
            if (room < 0)
                return false;
        }
    }
    return true;
}

} // namespace suffice
