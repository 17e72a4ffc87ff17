#include "config/sweep.h"
#include "config/toml.h"
#include "config/toml_writer.h"
#include "target.h"
#include "wandb/translate.h"

void winnow::fuzz(std::string_view input) {
  const config::LoadContext context{"sweep", "/work"};
  const config::Sweep sweep =
      config::read_sweep(wandb::translate(input, "sweep.yaml", {}, context).document, context);
  const config::Sweep imported = config::read_sweep(
      config::parse_toml(config::write_toml(sweep.document), "sweep.toml"), context);
  ensure(imported.space.signature() == sweep.space.signature(), "an import has the same space");
  const Table params = sweep.space.sample(0, 0).params;
  ensure(sweep.space.contains(params), "a draw is in the space");
  ensure(sweep.command.argv(sweep.bindings(params, {}, "/d", "1")) ==
             imported.command.argv(imported.bindings(params, {}, "/d", "1")),
         "an import has the same command");
}
