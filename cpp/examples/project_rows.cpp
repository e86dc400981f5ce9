// Loads a model that Python or C++ saved, and prints the scores of each row on standard input.
#include <eigenpca/eigenpca.hpp>
#include <iostream>
#include <sstream>
#include <stdexcept>
#include <string>

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: project_rows MODEL < ROWS");
  const eigenpca::Model model = eigenpca::load(argv[1]);

  Eigen::RowVectorXd row(model.n_features());
  Eigen::RowVectorXd scores(model.n_components());
  std::cout.precision(17);
  for (std::string line; std::getline(std::cin, line);) {
    std::istringstream cells(line);
    for (double& cell : row) cells >> cell;
    std::string rest;
    if (!cells || cells >> rest) {
      throw std::invalid_argument("expected " + std::to_string(row.size()) + " numbers: " + line);
    }
    model.project(row, scores);  // allocates nothing
    std::cout << scores << '\n';
  }
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
