// The oracle for tree ensembles: a feasible point in a box whose class is wanted, or proof of none.
#pragma once

#include "brancher.hpp"
#include "climber.hpp"

#include <map>
#include <mutex>

namespace suffice {

// An ensemble under one set of constraints. Shared by every search of it, on any thread.
class Engine {
  public:
    // `complete` says that the domain and clauses are all the constraints there are. A model that fits
    // in `budget` words of masks is compiled once, and any other for each box.
    Engine(std::shared_ptr<const Ensemble> ensemble, Box domain, std::vector<Clause> clauses, bool complete,
           size_t budget, int quick);

    const std::shared_ptr<const Ensemble> ensemble;
    const Box domain;
    const std::vector<Clause> clauses;
    const bool complete;
    const size_t budget;
    const int quick;
    bool small;

    // Whether it can judge a point without the host.
    bool decides() const { return complete && !ensemble->has_units(); }

    // The table of a contest over the whole domain; null when the contest is lost everywhere.
    std::shared_ptr<const Table> table(const Contest &contest, const std::function<void()> &poll) const;

  private:
    mutable std::mutex mutex_;
    mutable std::map<Contest, std::shared_ptr<const Table>> tables_;
    mutable size_t bytes_ = 0;
};

// What a search asks of its caller. Each may throw to end the search.
class Host {
  public:
    struct Conflict {
        Clause clause;
        bool lasting = true; // false when it holds for the current query only
    };

    virtual ~Host() = default;
    virtual void poll() = 0;
    // The library's own class for a point whose scores are too close to call.
    virtual int classify(const std::vector<int> &places, const std::vector<double> &scores) = 0;
    // Finds a feasible point in a box of wanted points, or returns a clause that the box breaks.
    virtual std::optional<Conflict> admit(const Box &box) = 0;
};

// A run of queries. Its answers depend on the queries that it has seen, and on nothing else.
class Search : private Judge {
  public:
    enum class Result { none, point, admitted, spent };

    Search(std::shared_ptr<const Engine> engine, Host &host, std::vector<int> near);

    void restrict(int feature, const Cells &places);
    Terms &terms() { return terms_; } // to be filled before each query of a blend with units
    void want(const std::vector<int> &classes);
    Result find();
    // `find` with local search, which finds rare points far sooner. When it has spent `steps` more on a
    // proof, it gives up, and `point` is then its nearest miss. With none, it only looks for a point.
    Result attempt(long long steps);

    // The climber of the last attempt. Null if there is none, or if it does not know all the constraints.
    Climber *climber() const { return engine_->complete ? climber_ : nullptr; }

    const std::vector<int> &point() const { return point_; }
    const std::vector<int> &near() const { return near_; }
    long long steps() const { return steps_; }

  private:
    struct Entry {
        Contest contest;
        bool ready = false;
        std::unique_ptr<Brancher> brancher;
        std::unique_ptr<Climber> climber;
        std::vector<long long> seen; // the version of each feature that the brancher holds
    };

    bool begin();
    bool search(Entry &entry);
    bool admit(const Box &box);
    Result found() const { return admitted_ ? Result::admitted : Result::point; }
    bool summit(double lead);
    bool search_kept(Entry &entry);
    bool search_fresh(Box box, bool all_trees);
    bool viable(const Box &box, const std::vector<Gain> &slacks) const;
    int classify();
    Outcome outcome() const;

    void poll() override;
    bool point(const std::vector<int> &positions) override;
    bool guess(const std::vector<int> &positions) override;
    bool box(Brancher &brancher, bool single) override;

    std::shared_ptr<const Engine> engine_;
    const Ensemble &ensemble_;
    Host &host_;
    Box box_;
    Terms terms_;
    std::vector<int> near_, point_;
    std::vector<long long> version_;
    std::vector<char> wanted_;
    std::vector<Entry> entries_;
    std::vector<Clause> learned_;
    std::vector<char> lasting_;
    std::vector<double> scores_;
    Cells scratch_;
    // The table being searched, what it was compiled for, and the box that it was given.
    const Table *table_ = nullptr;
    const Contest *contest_ = nullptr;
    const Box *within_ = nullptr;
    bool admitted_ = false;
    Climber *climber_ = nullptr; // during an attempt
    long long steps_ = 0, limit_ = 0, next_climb_ = 0, begun_ = 0;
};

} // namespace suffice
