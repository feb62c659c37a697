# An annotated container has dotenv files with placeholders too.
load ../lib/deny

@test "a container reads placeholders, follows the host, and edits the real file" {
	for mechanism in mask view; do
		use bundle $mechanism
		printf 'PORT=3000\nKEY=REALsecret\n' >.env
		begin
		answers 'cat .env' $'PORT=3000\nKEY=[0-9a-f]{10}'
		sed -i s/3000/4000/ .env
		wait_until answers 'grep -c " /ws/.env " /proc/self/mountinfo' 1
		wait_until answers 'cat .env' $'PORT=4000\nKEY=[0-9a-f]{10}'
		ask 'echo A=1 >>.env'
		finish
		# A view refuses the new file until its copy is mounted again, and says so.
		[ $mechanism != view ] || stderr=$(grep -v 'denied read .env' <<<"$stderr")
		assert_equal "$stderr" "paddock: .env was read with placeholders for KEY"
		assert_equal "$(<.env)" $'PORT=4000\nKEY=REALsecret\nA=1'
		rm -rf "$BUNDLE"
	done
}

@test "a container that may override modes cannot write a read-only workspace's copy" {
	use bundle crowd
	printf 'KEY=REALsecret\n' >.env
	inside 'cat .env; probe write .env x'
	assert_output_matches $'^KEY=[0-9a-f]{10}\nEROFS$'
}
