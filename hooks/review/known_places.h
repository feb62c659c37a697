/* The hosts, ports and directories that the built-in rules know, by kind. */
#pragma once

/* clang-format off */
#define FORGES "github.com githubusercontent.com gitlab.com bitbucket.org codeberg.org"
#define FORGE_WORDS "github githubusercontent gitlab bitbucket codeberg"

/* Registries and toolchains' download sites that no preset has. None is shared storage. */
#define DOWNLOAD_SITES \
	"registry.terraform.io releases.hashicorp.com hackage.haskell.org downloads.haskell.org " \
	"cran.r-project.org cloud.r-project.org repo.clojars.org repo.spring.io maven.google.com " \
	"dl.google.com cdn.cocoapods.org www.cpan.org cpan.metacpan.org opam.ocaml.org " \
	"pkg.julialang.org luarocks.org center.conan.io center2.conan.io bcr.bazel.build " \
	"releases.bazel.build cache.nixos.org www.python.org cache.ruby-lang.org www.php.net " \
	"ziglang.org download.swift.org builds.dotnet.microsoft.com api.adoptium.net " \
	"cdn.playwright.dev playwright.download.prss.microsoft.com download.cypress.io " \
	"cdn.cypress.io binaries.prisma.sh download.pytorch.org huggingface.co"

/* Their owners publish reference material, and let nobody else read their logs. */
#define REFERENCES \
	"docs.python.org peps.python.org developer.mozilla.org docs.rs www.rfc-editor.org " \
	"datatracker.ietf.org www.w3.org www.unicode.org man7.org en.cppreference.com " \
	"docs.kernel.org www.gnu.org www.apache.org www.sqlite.org www.postgresql.org " \
	"json.schemastore.org www.schemastore.org json-schema.org learn.microsoft.com " \
	"docs.oracle.com docs.docker.com kubernetes.io www.typescriptlang.org react.dev " \
	"en.wikipedia.org stackoverflow.com"

/* sshd, Docker, Kubernetes and a browser's debugger each hand over the whole machine. */
#define CONTROL_PORTS "22 2375 2376 6443 9222 9229"

/* What a project's tests and its dev server usually need, and what a user calls each. */
static const struct local_service {
	const char *ports, *names;
} local_services[] = {
	{ "5432",      "postgres,postgresql,database,db" },
	{ "3306",      "mysql,mariadb,database,db" },
	{ "1433",      "sql server,mssql,database,db" },
	{ "27017",     "mongo,mongodb,database,db" },
	{ "8123",      "clickhouse,database,db" },
	{ "6379",      "redis,valkey" },
	{ "11211",     "memcached" },
	{ "5672 9092", "rabbitmq,kafka" },
	{ "9200",      "elasticsearch,opensearch" },
};

#define SYSTEM_DIRECTORIES "bin boot dev etc lib lib64 opt proc run sbin sys usr"

/* The rest are below the home. A sandbox writes these in a private layer: docs/caches.md. */
#define LAYERED_CACHES \
	".cache .npm .local/share/pnpm/store .bun/install/cache .cargo/registry .cargo/git " \
	"go/pkg .gradle/caches .gradle/wrapper .m2/wrapper .nuget/packages"
/* The same holds for their downloads, but `install` puts something there for the host to use. */
#define LAYERED_TOOL_HOMES ".cargo go .gradle .m2 .m2/repository"
/* The host runs what is installed in these, and no layer covers them. */
#define TOOLCHAINS \
	".rustup .nvm .volta .pyenv .rbenv .rvm .gem .asdf .sdkman .mix .hex .ghcup .cabal " \
	".stack .opam .dotnet .deno .bun .pub-cache .local/bin .local/share/uv " \
	".local/share/pipx .local/share/mise .local/share/pnpm .cargo/bin go/bin"
/* clang-format on */
