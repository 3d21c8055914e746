// The order in which a sparse symmetric matrix is factored, and where its factor has elements.
//
// The variables are eliminated in rounds. Those of one round aren't linked to each other, as the
// levels of one factor aren't, so a round can be shared among threads. The rounds make up the
// *head*. They stop when the remaining variables, the *tail*, are best factored as a dense matrix.
#pragma once

#include "inference/sparse.h"

namespace rcudaenv::inference {

// A dense tail is cheap if a GPU factors it.
enum class TailCost { ordinary, cheap };

// Everything but `order` and `places` numbers the variables by their places.
struct Elimination {
  // For the pattern of a `lower` part. Throws if the factor wouldn't fit in memory.
  Elimination(const Lists& lower, TailCost cost);

  size_t head() const { return below.size(); }
  size_t tail() const { return order.size() - head(); }

  // Where an element of the factor's pattern is among its numbers. Those are the elements `below`,
  // the head's diagonal, and the upper triangle of the tail's square by rows.
  size_t slot(size_t first_place, size_t second_place) const;

  std::vector<unsigned> order;   // the variable in each place
  std::vector<unsigned> places;  // the place of each variable

  struct Round {
    size_t first;
    size_t end;
    double work;  // in multiply-adds
  };
  std::vector<Round> rounds;
  double work = 0;  // of them all

  Lists below;  // the rows of each column of the head, without its diagonal

  // The columns whose rows are a good part of the tail, and nothing else. They are faster as dense
  // vectors.
  std::vector<unsigned> wide;
  std::vector<bool> is_wide;

  // For each row, the other columns of the head that have it, and its position in their lists.
  Lists beside;
  std::vector<unsigned> depths;

  std::vector<size_t> slots;  // of the matrix's own elements

 private:
  void choose_order(const Lists& lower, TailCost cost);
  void link_rows();
};

}  // namespace rcudaenv::inference
