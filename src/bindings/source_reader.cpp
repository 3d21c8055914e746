#include "bindings/source_reader.h"

#include <optional>

namespace rcudaenv::bindings {

using namespace compiler;

namespace {

constexpr int max_depth = 2500;

const std::map<std::string, Kind>& kinds_by_name() {
  static const std::map<std::string, Kind> kinds = {
      {"NULL", Kind::null},        {"logical", Kind::logical}, {"integer", Kind::integer},
      {"double", Kind::real},      {"text", Kind::text},       {"factor", Kind::factor},
      {"ordered", Kind::ordered},  {"list", Kind::list},       {"function", Kind::function},
      {"unusable", Kind::unusable}};
  return kinds;
}

std::string text_of(SEXP chars) {
  return Rf_getCharCE(chars) == CE_BYTES ? CHAR(chars) : Rf_translateCharUTF8(chars);
}

Strings texts_of(SEXP x) {
  Strings texts;
  for (R_xlen_t i = 0; i < Rf_xlength(x); ++i) texts.push_back(text_of(STRING_ELT(x, i)));
  return texts;
}

Time time_of(SEXP description) {
  static const std::map<std::string, Time::Form> forms = {{"Date", Time::Form::date},
                                                          {"POSIXct", Time::Form::instant},
                                                          {"difftime", Time::Form::difference}};
  return {forms.at(texts_of(field(description, "class"))[0]),
          Rf_asReal(field(description, "seconds"))};
}

Rcpp::RObject utf8(const std::string& text) { return Rcpp::wrap(Rcpp::String(text, CE_UTF8)); }

// A call's arguments are evaluated, so code travels in a list.
Rcpp::List boxed(SEXP x) { return Rcpp::List::create(x); }

// The reverse of read_object(), for vectors and lists.
Rcpp::List describe(const Object& object) {
  const auto kind = std::find_if(kinds_by_name().begin(), kinds_by_name().end(),
                                 [&](const auto& entry) { return entry.second == object.kind; });
  Rcpp::List fields(object.fields.size());
  for (int i = 0; i < count_of(object.fields); ++i) fields[i] = describe(item(object.fields, i));
  return Rcpp::List::create(Rcpp::Named("kind") = kind->first,
                            Rcpp::Named("numbers") = object.numbers,
                            Rcpp::Named("dim") = object.dim, Rcpp::Named("names") = object.names,
                            Rcpp::Named("labels") = object.labels, Rcpp::Named("fields") = fields);
}

Rcpp::List describe_signs(const SampleSigns& signs) {
  Rcpp::List calls;
  Strings kinds;
  for (const auto& [origin, sign] : signs.found) {
    calls.push_back(quoted(origin));
    kinds.emplace_back(sign == Sign::summary  ? "summary"
                       : sign == Sign::vector ? "vector"
                                              : "outside");
  }
  return Rcpp::List::create(Rcpp::Named("calls") = calls, Rcpp::Named("kinds") = kinds,
                            Rcpp::Named("is_for_one_row") = signs.is_for_one_row,
                            Rcpp::Named("reads_row") = signs.reads_row,
                            Rcpp::Named("relates_rows") = signs.relates_rows);
}

}  // namespace

Rcpp::List quoted(const void* origin) {
  return origin != nullptr ? boxed(static_cast<SEXP>(const_cast<void*>(origin))) : Rcpp::List();
}

Rcpp::List describe_warnings(const Warnings& warnings) {
  Rcpp::List recycled;
  for (const auto& [lengths, origin] : warnings.recycled) recycled[lengths] = quoted(origin);
  const Strings labels(warnings.unknown_labels.begin(), warnings.unknown_labels.end());
  return Rcpp::List::create(Rcpp::Named("unknown_labels") = labels,
                            Rcpp::Named("recycled") = recycled,
                            Rcpp::Named("signs") = describe_signs(warnings.signs));
}

class SourceReader::Scope final : public Environment {
 public:
  Scope(SourceReader& reader, SEXP environment) : reader_(reader), environment_(environment) {}

  const Object* find(const std::string& name, bool must_be_function) override {
    return remembered({must_be_function ? "()" : "", name}, [&] {
      return call_package("find_name", environment_, utf8(name), must_be_function,
                          reader_.journal_);
    });
  }

  const Object* find_exported(const std::string& package, const std::string& name) override {
    return remembered({package + "::", name},
                      [&] { return call_package("find_exported", utf8(package), utf8(name)); });
  }

  const Object* compute(const std::string& name, const Object& arguments) override {
    const Rcpp::List description = describe(arguments);
    const Rcpp::RawVector bytes(call_package("as_bytes", description));
    return remembered({name + "()", std::string(bytes.begin(), bytes.end())}, [&] {
      return call_package("describe_computed", name, description, reader_.journal_);
    });
  }

  Strings as_character(const std::vector<double>& numbers, Kind kind) override {
    return texts_of(
        call_package("spell_numbers", numbers, kind == Kind::logical, kind == Kind::integer));
  }

  std::vector<double> as_numeric(const Strings& texts) override {
    return Rcpp::as<std::vector<double>>(call_package("read_numbers", texts));
  }

 private:
  using Key = std::pair<std::string, std::string>;

  template <class Ask>
  const Object* remembered(const Key& key, const Ask& ask) {
    auto found = objects_.find(key);
    if (found == objects_.end()) {
      const Rcpp::RObject answer = ask();
      found = objects_
                  .emplace(key, answer.isNULL() ? std::nullopt
                                                : std::optional(reader_.read_object(answer)))
                  .first;
    }
    return found->second ? &*found->second : nullptr;
  }

  SourceReader& reader_;
  SEXP environment_;
  std::map<Key, std::optional<Object>> objects_;
};

SourceReader::SourceReader(SEXP kept, SEXP journal) : kept_(kept), journal_(journal) {}
SourceReader::~SourceReader() = default;

Object SourceReader::read_object(SEXP description) {
  Object object;
  object.kind = kinds_by_name().at(texts_of(field(description, "kind"))[0]);
  if (SEXP x = field(description, "numbers"); x != R_NilValue)
    object.numbers = Rcpp::as<std::vector<double>>(x);
  if (SEXP x = field(description, "dim"); x != R_NilValue)
    object.dim = Rcpp::as<std::vector<int>>(x);
  if (SEXP x = field(description, "text"); x != R_NilValue) object.text = texts_of(x)[0];
  if (field(description, "closure") != R_NilValue) object.closure = read_closure(description);
  if (SEXP x = field(description, "time"); x != R_NilValue) object.time = time_of(x);
  if (SEXP x = field(description, "likeness"); x != R_NilValue)
    object.likeness = static_cast<Likeness>(Rf_asInteger(x));
  object.names = texts_of(field(description, "names"));
  object.row_names = texts_of(field(description, "row_names"));
  object.column_names = texts_of(field(description, "column_names"));
  object.labels = texts_of(field(description, "labels"));
  SEXP fields = field(description, "fields");
  for (R_xlen_t i = 0; i < Rf_xlength(fields); ++i)
    object.fields.push_back(read_object(VECTOR_ELT(fields, i)));
  return object;
}

const Closure* SourceReader::read_closure(SEXP description) {
  SEXP closure = field(description, "closure");
  if (closures_.count(closure) == 0) {
    unwinding([&] { SETCDR(kept_, Rf_cons(description, CDR(kept_))); });
    SEXP environment = field(description, "environment");
    std::unique_ptr<Scope>& scope = scopes_[environment];
    if (!scope) scope = std::make_unique<Scope>(*this, environment);
    const Strings name = texts_of(field(description, "text"));
    closures_[closure] = {read_expr(field(description, "code"), 0), scope.get(),
                          Rf_asLogical(field(description, "is_library")) == TRUE,
                          name.empty() ? "" : name[0], texts_of(field(description, "package"))[0]};
  }
  return &closures_[closure];
}

std::vector<NamedExpr> SourceReader::read_pairs(SEXP pairs, int depth) {
  std::vector<NamedExpr> args;
  for (; pairs != R_NilValue; pairs = CDR(pairs)) {
    args.push_back({TAG(pairs) == R_NilValue ? "" : text_of(PRINTNAME(TAG(pairs))),
                    CAR(pairs) == R_MissingArg ? nullptr : read_expr(CAR(pairs), depth + 1)});
  }
  return args;
}

std::shared_ptr<const Expr> SourceReader::read_expr(SEXP x, int depth) {
  if (depth > max_depth) throw TooLarge("An expression is nested more than 2,500 deep.");
  auto expr = std::make_shared<Expr>();
  expr->origin = x;
  if (TYPEOF(x) == SYMSXP) {
    expr->form = Expr::Form::symbol;
    expr->name = text_of(PRINTNAME(x));
  } else if (TYPEOF(x) == LANGSXP && CAR(x) == Rf_install("function")) {
    expr->form = Expr::Form::function;
    expr->args = read_pairs(TYPEOF(CADR(x)) == LISTSXP ? CADR(x) : R_NilValue, depth);
    expr->head = read_expr(CADDR(x), depth + 1);
  } else if (TYPEOF(x) == LANGSXP) {
    expr->form = Expr::Form::call;
    expr->head = read_expr(CAR(x), depth + 1);
    expr->name = expr->head->form == Expr::Form::call ? "" : expr->head->name;
    expr->args = read_pairs(CDR(x), depth);
  } else if (TYPEOF(x) == REALSXP && Rf_xlength(x) == 1 &&
             Rf_getAttrib(x, R_NamesSymbol) == R_NilValue && !Rf_isObject(x)) {
    auto number = std::make_shared<Object>();  // most constants, and too many to ask R about each
    number->kind = Kind::real;
    number->numbers = {REAL_ELT(x, 0)};
    expr->constant = number;
  } else {
    expr->constant =
        std::make_shared<Object>(read_object(call_package("describe_literal", boxed(x))));
    if (TYPEOF(x) == STRSXP && Rf_xlength(x) == 1) expr->name = text_of(STRING_ELT(x, 0));
  }
  return expr;
}

}  // namespace rcudaenv::bindings
