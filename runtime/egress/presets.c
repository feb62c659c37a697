/* What each ecosystem's tools download from, when they are left at their defaults. */
#include "egress/rules.h"

const struct network_preset network_presets[] = {
	{ "@apk", "*.alpinelinux.org" },
	{ "@apt", "*.debian.org *.ubuntu.com" },
	{ "@cargo", "*.crates.io *.rust-lang.org *.rustup.rs" },
	{ "@composer", "*.packagist.org *.getcomposer.org" },
	{ "@conda", "*.anaconda.org *.anaconda.com" },
	{ "@deno", "*.deno.land *.jsr.io" },
	{ "@github", "*.github.com *.githubusercontent.com" },
	{ "@gitlab", "*.gitlab.com" },
	{ "@go", "*.golang.org *.go.dev" },
	{ "@hex", "*.hex.pm" },
	{ "@maven", "*.maven.org *.maven.apache.org *.gradle.org" },
	{ "@npm", "*.npmjs.org *.npmjs.com *.yarnpkg.com *.nodejs.org" },
	{ "@nuget", "*.nuget.org" },
	{ "@pub", "*.pub.dev" },
	{ "@pypi", "*.pypi.org *.pythonhosted.org" },
	{ "@rubygems", "*.rubygems.org" },
	{ 0 },
};
