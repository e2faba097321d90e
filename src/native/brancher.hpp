// Branch and bound over one table: can the gains reach the need of every duel?
//
// The bound is the sum of each tree's best live leaf, and the slack is the bound less the need.
// A position's *regret* is what the trees must give up if its feature lies there. Positions whose
// regret exceeds the slack are removed, and the box is split where both sides give up most.
// That settles most boxes in a few steps. The rest start again with the costlier bound of `Dual`.
// For a blend, the duels' bounds meet in a `Tally`.
#pragma once

#include "dual.hpp"

#include <deque>
#include <memory>

namespace suffice {

class Brancher;

// What the bound cannot settle: rounding, and constraints that are not clauses.
class Judge {
  public:
    virtual ~Judge() = default;
    virtual void poll() = 0;
    // A point, as positions, that meets the clauses and every need. True ends the search.
    virtual bool point(const std::vector<int> &positions) = 0;
    // A promising point that falls short. True ends the search.
    virtual bool guess(const std::vector<int> &positions) = 0;
    // A box in which every tree has one gain left and every need may be met; with `single`, one leaf.
    // False closes it for good.
    virtual bool box(Brancher &brancher, bool single) = 0;
};

class Brancher {
  public:
    // `quick` boxes are opened before the dual bound takes over.
    Brancher(const Ensemble &ensemble, const Contest &contest, std::shared_ptr<const Table> table, int quick);

    const Table &table() const { return *table_; }
    const Domains &domains() const { return domains_; }

    // Sets one side of the box to search, and the place to prefer in it. Every feature needs one
    // call before the first search; later ones redo only the trees that use the feature.
    void reset(int feature, const Cells &places, int near);

    // Whether the best leaves of the box meet every need. If not, there is nothing to search.
    bool promising(const Terms &terms);

    // True when the judge has accepted something. `learned` is over places.
    bool search(Judge &judge, const std::vector<Clause> &learned);
    void learn(const Clause &clause) { learned_.push_back(table_->to_positions(clause)); }

  private:
    enum class Step { closed, narrowed, settled, split, found };
    struct Pending {
        Split split;
        size_t mark;
        int depth = 0; // of its sides, in splits since the dual bound started
    };

    template <bool Wide> bool run(Judge &judge, size_t level);
    Step run_dual(Judge &judge, size_t level);
    bool run_afresh(Judge &judge, size_t level);
    Step expand_dual(Judge &judge, std::vector<Dual> &duals, int first, Split &split);
    template <bool Wide> Step expand(Judge &judge, Split &split);
    template <bool Wide> bool count_votes(const Word *alive);
    template <bool Wide> Step weigh(int number, Split &split);
    template <bool Wide> void add_regret(const Table::Slot &slot, const Table::Tree &tree, int best, Gain cap);
    template <bool Wide> void allowed(const Table::Slot &slot, Word *out) const;
    template <bool Wide> void filter(int feature);
    template <bool Wide> bool reaches_needs();
    template <bool Wide> Gain slack(const Table::Duel &duel, const Word *alive) const;
    bool apply_regret(int duel, int feature, Gain slack, Gain floor, Split &split);
    Step narrow_blend();
    bool repair_guess();
    void take(const Split &split, bool low);

    std::shared_ptr<const Table> table_;
    int quick_;
    Domains domains_;
    std::vector<Word> allowed_, root_, alive_, saved_, scratch_;
    std::vector<int> allowed_at_, stale_, near_, guess_, open_;
    std::vector<char> is_stale_, is_open_;
    std::vector<Loss> loss_;
    std::vector<std::pair<int, Gain>> pieces_;
    std::vector<Pending> pending_;
    std::vector<Clause> learned_;
    std::deque<std::vector<Dual>> duals_; // for each level
    std::unique_ptr<Tally> tally_;        // for a blend
    Cells positions_;
};

} // namespace suffice
