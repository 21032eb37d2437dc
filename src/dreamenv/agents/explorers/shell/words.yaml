noun: >-
  account acorn address agenda airport alarm album alert almond anchor answer antenna apple archive area arrow article
  asset attic auction audit author avenue backup badge bakery balance balloon banner barrel basket batch battery beacon
  bean bearing bench berry bicycle bill bird blanket block board boat boiler bolt book booking border bottle bracket
  branch bread brick bridge broker brush bucket budget buffer build bundle button cabin cable cache calendar camera
  campaign canal candle canvas card cargo carpet carrot cart castle catalog cedar cell cellar chain chair channel chapter
  chart cherry chunk circuit claim class client cliff clinic clock cloud cluster coast coffee coin column comet comment
  compass contact contract cookie copper corner cotton counter coupon courier course crane crate credit crop cursor
  customer cycle dataset deadline debt deck delivery depot desert desk device diary digest disk dock doctor document
  domain donor door draft drawer driver drum eagle edge editor engine entry envelope episode estimate event exam expense
  export fabric factory falcon farm feature feed fence ferry field filter finch flag fleet flight floor flour flower
  folder font forecast forest form frame freight fridge fuel garage garden gate gateway gauge gear ginger glacier glove
  goal grade grain grant graph grid group guest guide hammer handler harbor harvest header helmet heron hike holiday
  honey hook horse hotel icon image import inbox incident index ingredient invoice island issue item jacket job journal
  journey kernel kettle keyboard kitchen label ladder lake lamp lane lantern layer layout leaf lease lecture ledger lemon
  lens lesson letter level library license limit listing loan locale lock locker lunch machine magnet mailbox manual map
  maple marble margin market match meadow meal meeting member memo menu message meter metric migration mill mirror model
  module monitor motor mountain movie museum needle network node note notice novel number nurse oak ocean offer office
  olive onion option orbit orchard order otter outlet oven owner package packet page paint pallet panel paper parcel park
  parser partner patch patient pattern payload payment peach pebble pencil pepper permit photo piano pilot pipe pixel
  plan planet plant plate player plugin pocket poem policy pond pool port portal poster potato price printer probe
  product profile project proxy pump puzzle quarry query queue quota quote rabbit rack radar radio rail range rate reader
  receipt recipe record refund region relay release reminder rental replica report request result review ribbon rice
  river road robot rocket role roof room rope roster route router rule runner saddle sail salary sale salmon sample scale
  scanner scene schedule schema school score screen season seat sector seed segment sensor server service session
  shard sheet shelf shift ship shipment shop signal silo sketch slot snapshot socket sofa song source sparrow speaker
  spice spring sprint stage stamp station statue stock stone storage store storm story stove stream street student sugar
  summary summit supplier survey switch table tablet tag tank target tariff task teacher team template tenant tent theme
  thread ticket tide tile timber timer tomato tool topic tour towel tower track tractor trail train transfer tray trip
  truck tulip tunnel turbine unit update upload user valley valve vault vehicle vendor venue vessel video village violin
  visit voucher wagon wallet walnut warehouse wave wheat wheel widget willow window wire worker workshop yard zone
adjective: >-
  active amber ancient annual basic bitter blank blue bold brief bright broad broken busy calm cheap clean clear closed
  cold common cool crisp current curved daily damp dark deep default dense direct dry dusty early eastern easy empty
  equal extra faint fast final firm flat formal free fresh frozen full gentle global golden grand gray green half handy
  hard heavy hidden high hollow hourly huge idle inner large late latest lazy legacy light little local long loose loud
  low main major mild minor mixed modern monthly narrow native neat new nightly noisy northern odd old open orange outer
  pale partial pending plain primary private public purple quick quiet rapid rare raw ready recent red remote rich ripe
  rough round royal rusty safe shallow shared sharp short silent silver simple slow small smooth soft solid sour southern
  spare stable stale steady steep still strict strong sunny sweet tall thick thin tidy tiny unused upper urgent valid
  violet warm weak weekly western wet white wide wild wooden yellow young
verb: >-
  accept add adjust apply approve archive assign attach bake book build buy call cancel carry change check choose clean
  clear close collect compare compile compress confirm connect convert copy count create cut decode delete deliver deploy
  describe detect disable download draw drop edit enable encode expand export fetch fill filter find finish fix flush
  fold format gather handle hide import index inspect install invite join keep label launch list load lock mark measure
  merge migrate mix monitor move notify open order pack paint parse patch pause pay pick plan plant poll prepare print
  process prune publish pull push queue rank read rebuild receive record reduce refresh register reject release reload
  remove rename render renew repair replace report reset resize resolve restart restore retry return review rotate run
  save scale scan schedule search select sell send share ship show sign skip sort split start stop store submit sync test
  track trim unpack update upgrade upload validate verify visit wash watch weigh wrap write
user: >-
  ada admin aiko alba ali amara ana anders arjun asha ben bo carla chen chloe ci dara deploy diego dmitri elif emma enzo
  eva farah felix finn gita grace guest hana hugo ida ines ivan jamal jin joao jonas kai kemi kofi lars leila leo lin
  luca maya mei milo mina nadia nia noah nora olga omar ops oscar paulo pia priya rafa ravi rosa ruth sam sana sofia sven
  tariq tess theo tomas uma vera wei xin yara yuki yusuf zara zoe
city: >-
  Accra Amman Athens Austin Bangkok Bergen Berlin Bogotá Boston Bristol Cairo Chicago Cork Dakar Delhi Denver Dublin
  Geneva Ghent Graz Hanoi Havana Helsinki Izmir Jakarta Kigali Kraków Kyoto Lagos Leeds Lima Lisbon Lyon Madrid Malmö
  Manila Milan Mumbai Nairobi Naples Osaka Oslo Ottawa Perth Porto Prague Pune Quito Riga Rome Seattle Seoul Sofia Sydney
  Taipei Tallinn Tokyo Toronto Tunis Turin Utrecht Vienna Warsaw Zürich
status: >-
  open closed pending done failed paid shipped draft active paused queued approved rejected expired new ok blocked
folder: >-
  api app archive assets backend backup bin build cache common components conf config core data db deploy dist docs
  drafts etc examples exports fixtures frontend helpers imports inbox include infra input internal jobs lib logs
  migrations misc models notes old ops output pkg processed public raw reports resources results samples scripts server
  services shared site src staging static templates tmp tools utils v1 v2 vendor web work
setting: >-
  port timeout retries workers max_size batch_size interval limit threads ttl keep_days pool_size threshold depth width
  replicas delay page_size priority backlog
flag: debug verbose enabled cache compress strict dry_run tls color metrics autosave readonly
problem: >-
  connection_refused timed_out not_found permission_denied disk_full invalid_format already_exists out_of_range
  checksum_mismatch too_many_requests broken_pipe unexpected_end_of_input lock_held quota_exceeded
