BEGIN TRANSACTION;
CREATE TABLE "auth_group" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(150) NOT NULL UNIQUE);
CREATE TABLE "auth_group_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_permission" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "content_type_id" integer NOT NULL REFERENCES "django_content_type" ("id") DEFERRABLE INITIALLY DEFERRED, "codename" varchar(100) NOT NULL, "name" varchar(255) NOT NULL);
INSERT INTO "auth_permission" VALUES(1,1,'add_signinlink','Can add sign in link');
INSERT INTO "auth_permission" VALUES(2,1,'change_signinlink','Can change sign in link');
INSERT INTO "auth_permission" VALUES(3,1,'delete_signinlink','Can delete sign in link');
INSERT INTO "auth_permission" VALUES(4,1,'view_signinlink','Can view sign in link');
INSERT INTO "auth_permission" VALUES(5,2,'add_finding','Can add finding');
INSERT INTO "auth_permission" VALUES(6,2,'change_finding','Can change finding');
INSERT INTO "auth_permission" VALUES(7,2,'delete_finding','Can delete finding');
INSERT INTO "auth_permission" VALUES(8,2,'view_finding','Can view finding');
INSERT INTO "auth_permission" VALUES(9,3,'add_installation','Can add installation');
INSERT INTO "auth_permission" VALUES(10,3,'change_installation','Can change installation');
INSERT INTO "auth_permission" VALUES(11,3,'delete_installation','Can delete installation');
INSERT INTO "auth_permission" VALUES(12,3,'view_installation','Can view installation');
INSERT INTO "auth_permission" VALUES(13,4,'add_notification','Can add notification');
INSERT INTO "auth_permission" VALUES(14,4,'change_notification','Can change notification');
INSERT INTO "auth_permission" VALUES(15,4,'delete_notification','Can delete notification');
INSERT INTO "auth_permission" VALUES(16,4,'view_notification','Can view notification');
INSERT INTO "auth_permission" VALUES(17,5,'add_preferences','Can add preferences');
INSERT INTO "auth_permission" VALUES(18,5,'change_preferences','Can change preferences');
INSERT INTO "auth_permission" VALUES(19,5,'delete_preferences','Can delete preferences');
INSERT INTO "auth_permission" VALUES(20,5,'view_preferences','Can view preferences');
INSERT INTO "auth_permission" VALUES(21,6,'add_project','Can add project');
INSERT INTO "auth_permission" VALUES(22,6,'change_project','Can change project');
INSERT INTO "auth_permission" VALUES(23,6,'delete_project','Can delete project');
INSERT INTO "auth_permission" VALUES(24,6,'view_project','Can view project');
INSERT INTO "auth_permission" VALUES(25,7,'add_pushkey','Can add push key');
INSERT INTO "auth_permission" VALUES(26,7,'change_pushkey','Can change push key');
INSERT INTO "auth_permission" VALUES(27,7,'delete_pushkey','Can delete push key');
INSERT INTO "auth_permission" VALUES(28,7,'view_pushkey','Can view push key');
INSERT INTO "auth_permission" VALUES(29,8,'add_pushsubscription','Can add push subscription');
INSERT INTO "auth_permission" VALUES(30,8,'change_pushsubscription','Can change push subscription');
INSERT INTO "auth_permission" VALUES(31,8,'delete_pushsubscription','Can delete push subscription');
INSERT INTO "auth_permission" VALUES(32,8,'view_pushsubscription','Can view push subscription');
INSERT INTO "auth_permission" VALUES(33,9,'add_worker','Can add worker');
INSERT INTO "auth_permission" VALUES(34,9,'change_worker','Can change worker');
INSERT INTO "auth_permission" VALUES(35,9,'delete_worker','Can delete worker');
INSERT INTO "auth_permission" VALUES(36,9,'view_worker','Can view worker');
INSERT INTO "auth_permission" VALUES(37,10,'add_localcomment','Can add local comment');
INSERT INTO "auth_permission" VALUES(38,10,'change_localcomment','Can change local comment');
INSERT INTO "auth_permission" VALUES(39,10,'delete_localcomment','Can delete local comment');
INSERT INTO "auth_permission" VALUES(40,10,'view_localcomment','Can view local comment');
INSERT INTO "auth_permission" VALUES(41,11,'add_localissue','Can add local issue');
INSERT INTO "auth_permission" VALUES(42,11,'change_localissue','Can change local issue');
INSERT INTO "auth_permission" VALUES(43,11,'delete_localissue','Can delete local issue');
INSERT INTO "auth_permission" VALUES(44,11,'view_localissue','Can view local issue');
INSERT INTO "auth_permission" VALUES(45,12,'add_localpull','Can add local pull');
INSERT INTO "auth_permission" VALUES(46,12,'change_localpull','Can change local pull');
INSERT INTO "auth_permission" VALUES(47,12,'delete_localpull','Can delete local pull');
INSERT INTO "auth_permission" VALUES(48,12,'view_localpull','Can view local pull');
INSERT INTO "auth_permission" VALUES(49,13,'add_pullrequest','Can add pull request');
INSERT INTO "auth_permission" VALUES(50,13,'change_pullrequest','Can change pull request');
INSERT INTO "auth_permission" VALUES(51,13,'delete_pullrequest','Can delete pull request');
INSERT INTO "auth_permission" VALUES(52,13,'view_pullrequest','Can view pull request');
INSERT INTO "auth_permission" VALUES(53,14,'add_changedfile','Can add changed file');
INSERT INTO "auth_permission" VALUES(54,14,'change_changedfile','Can change changed file');
INSERT INTO "auth_permission" VALUES(55,14,'delete_changedfile','Can delete changed file');
INSERT INTO "auth_permission" VALUES(56,14,'view_changedfile','Can view changed file');
INSERT INTO "auth_permission" VALUES(57,15,'add_review','Can add review');
INSERT INTO "auth_permission" VALUES(58,15,'change_review','Can change review');
INSERT INTO "auth_permission" VALUES(59,15,'delete_review','Can delete review');
INSERT INTO "auth_permission" VALUES(60,15,'view_review','Can view review');
INSERT INTO "auth_permission" VALUES(61,16,'add_criterion','Can add criterion');
INSERT INTO "auth_permission" VALUES(62,16,'change_criterion','Can change criterion');
INSERT INTO "auth_permission" VALUES(63,16,'delete_criterion','Can delete criterion');
INSERT INTO "auth_permission" VALUES(64,16,'view_criterion','Can view criterion');
INSERT INTO "auth_permission" VALUES(65,17,'add_sprint','Can add sprint');
INSERT INTO "auth_permission" VALUES(66,17,'change_sprint','Can change sprint');
INSERT INTO "auth_permission" VALUES(67,17,'delete_sprint','Can delete sprint');
INSERT INTO "auth_permission" VALUES(68,17,'view_sprint','Can view sprint');
INSERT INTO "auth_permission" VALUES(69,18,'add_plan','Can add plan');
INSERT INTO "auth_permission" VALUES(70,18,'change_plan','Can change plan');
INSERT INTO "auth_permission" VALUES(71,18,'delete_plan','Can delete plan');
INSERT INTO "auth_permission" VALUES(72,18,'view_plan','Can view plan');
INSERT INTO "auth_permission" VALUES(73,19,'add_lesson','Can add lesson');
INSERT INTO "auth_permission" VALUES(74,19,'change_lesson','Can change lesson');
INSERT INTO "auth_permission" VALUES(75,19,'delete_lesson','Can delete lesson');
INSERT INTO "auth_permission" VALUES(76,19,'view_lesson','Can view lesson');
INSERT INTO "auth_permission" VALUES(77,20,'add_ticket','Can add ticket');
INSERT INTO "auth_permission" VALUES(78,20,'change_ticket','Can change ticket');
INSERT INTO "auth_permission" VALUES(79,20,'delete_ticket','Can delete ticket');
INSERT INTO "auth_permission" VALUES(80,20,'view_ticket','Can view ticket');
INSERT INTO "auth_permission" VALUES(81,21,'add_note','Can add note');
INSERT INTO "auth_permission" VALUES(82,21,'change_note','Can change note');
INSERT INTO "auth_permission" VALUES(83,21,'delete_note','Can delete note');
INSERT INTO "auth_permission" VALUES(84,21,'view_note','Can view note');
INSERT INTO "auth_permission" VALUES(85,22,'add_job','Can add job');
INSERT INTO "auth_permission" VALUES(86,22,'change_job','Can change job');
INSERT INTO "auth_permission" VALUES(87,22,'delete_job','Can delete job');
INSERT INTO "auth_permission" VALUES(88,22,'view_job','Can view job');
INSERT INTO "auth_permission" VALUES(89,23,'add_hostwrite','Can add host write');
INSERT INTO "auth_permission" VALUES(90,23,'change_hostwrite','Can change host write');
INSERT INTO "auth_permission" VALUES(91,23,'delete_hostwrite','Can delete host write');
INSERT INTO "auth_permission" VALUES(92,23,'view_hostwrite','Can view host write');
INSERT INTO "auth_permission" VALUES(93,24,'add_event','Can add event');
INSERT INTO "auth_permission" VALUES(94,24,'change_event','Can change event');
INSERT INTO "auth_permission" VALUES(95,24,'delete_event','Can delete event');
INSERT INTO "auth_permission" VALUES(96,24,'view_event','Can view event');
INSERT INTO "auth_permission" VALUES(97,25,'add_draft','Can add draft');
INSERT INTO "auth_permission" VALUES(98,25,'change_draft','Can change draft');
INSERT INTO "auth_permission" VALUES(99,25,'delete_draft','Can delete draft');
INSERT INTO "auth_permission" VALUES(100,25,'view_draft','Can view draft');
INSERT INTO "auth_permission" VALUES(101,26,'add_agentrun','Can add agent run');
INSERT INTO "auth_permission" VALUES(102,26,'change_agentrun','Can change agent run');
INSERT INTO "auth_permission" VALUES(103,26,'delete_agentrun','Can delete agent run');
INSERT INTO "auth_permission" VALUES(104,26,'view_agentrun','Can view agent run');
INSERT INTO "auth_permission" VALUES(105,27,'add_transcriptstep','Can add transcript step');
INSERT INTO "auth_permission" VALUES(106,27,'change_transcriptstep','Can change transcript step');
INSERT INTO "auth_permission" VALUES(107,27,'delete_transcriptstep','Can delete transcript step');
INSERT INTO "auth_permission" VALUES(108,27,'view_transcriptstep','Can view transcript step');
INSERT INTO "auth_permission" VALUES(109,28,'add_preflight','Can add preflight');
INSERT INTO "auth_permission" VALUES(110,28,'change_preflight','Can change preflight');
INSERT INTO "auth_permission" VALUES(111,28,'delete_preflight','Can delete preflight');
INSERT INTO "auth_permission" VALUES(112,28,'view_preflight','Can view preflight');
INSERT INTO "auth_permission" VALUES(113,29,'add_pause','Can add pause');
INSERT INTO "auth_permission" VALUES(114,29,'change_pause','Can change pause');
INSERT INTO "auth_permission" VALUES(115,29,'delete_pause','Can delete pause');
INSERT INTO "auth_permission" VALUES(116,29,'view_pause','Can view pause');
INSERT INTO "auth_permission" VALUES(117,30,'add_steprequest','Can add step request');
INSERT INTO "auth_permission" VALUES(118,30,'change_steprequest','Can change step request');
INSERT INTO "auth_permission" VALUES(119,30,'delete_steprequest','Can delete step request');
INSERT INTO "auth_permission" VALUES(120,30,'view_steprequest','Can view step request');
INSERT INTO "auth_permission" VALUES(121,31,'add_recipetrial','Can add recipe trial');
INSERT INTO "auth_permission" VALUES(122,31,'change_recipetrial','Can change recipe trial');
INSERT INTO "auth_permission" VALUES(123,31,'delete_recipetrial','Can delete recipe trial');
INSERT INTO "auth_permission" VALUES(124,31,'view_recipetrial','Can view recipe trial');
INSERT INTO "auth_permission" VALUES(125,32,'add_reworkedfile','Can add reworked file');
INSERT INTO "auth_permission" VALUES(126,32,'change_reworkedfile','Can change reworked file');
INSERT INTO "auth_permission" VALUES(127,32,'delete_reworkedfile','Can delete reworked file');
INSERT INTO "auth_permission" VALUES(128,32,'view_reworkedfile','Can view reworked file');
INSERT INTO "auth_permission" VALUES(129,33,'add_attachment','Can add attachment');
INSERT INTO "auth_permission" VALUES(130,33,'change_attachment','Can change attachment');
INSERT INTO "auth_permission" VALUES(131,33,'delete_attachment','Can delete attachment');
INSERT INTO "auth_permission" VALUES(132,33,'view_attachment','Can view attachment');
INSERT INTO "auth_permission" VALUES(133,34,'add_brief','Can add brief');
INSERT INTO "auth_permission" VALUES(134,34,'change_brief','Can change brief');
INSERT INTO "auth_permission" VALUES(135,34,'delete_brief','Can delete brief');
INSERT INTO "auth_permission" VALUES(136,34,'view_brief','Can view brief');
INSERT INTO "auth_permission" VALUES(137,35,'add_seat','Can add seat');
INSERT INTO "auth_permission" VALUES(138,35,'change_seat','Can change seat');
INSERT INTO "auth_permission" VALUES(139,35,'delete_seat','Can delete seat');
INSERT INTO "auth_permission" VALUES(140,35,'view_seat','Can view seat');
INSERT INTO "auth_permission" VALUES(141,36,'add_refusedhost','Can add refused host');
INSERT INTO "auth_permission" VALUES(142,36,'change_refusedhost','Can change refused host');
INSERT INTO "auth_permission" VALUES(143,36,'delete_refusedhost','Can delete refused host');
INSERT INTO "auth_permission" VALUES(144,36,'view_refusedhost','Can view refused host');
INSERT INTO "auth_permission" VALUES(145,37,'add_logentry','Can add log entry');
INSERT INTO "auth_permission" VALUES(146,37,'change_logentry','Can change log entry');
INSERT INTO "auth_permission" VALUES(147,37,'delete_logentry','Can delete log entry');
INSERT INTO "auth_permission" VALUES(148,37,'view_logentry','Can view log entry');
INSERT INTO "auth_permission" VALUES(149,38,'add_permission','Can add permission');
INSERT INTO "auth_permission" VALUES(150,38,'change_permission','Can change permission');
INSERT INTO "auth_permission" VALUES(151,38,'delete_permission','Can delete permission');
INSERT INTO "auth_permission" VALUES(152,38,'view_permission','Can view permission');
INSERT INTO "auth_permission" VALUES(153,39,'add_group','Can add group');
INSERT INTO "auth_permission" VALUES(154,39,'change_group','Can change group');
INSERT INTO "auth_permission" VALUES(155,39,'delete_group','Can delete group');
INSERT INTO "auth_permission" VALUES(156,39,'view_group','Can view group');
INSERT INTO "auth_permission" VALUES(157,40,'add_user','Can add user');
INSERT INTO "auth_permission" VALUES(158,40,'change_user','Can change user');
INSERT INTO "auth_permission" VALUES(159,40,'delete_user','Can delete user');
INSERT INTO "auth_permission" VALUES(160,40,'view_user','Can view user');
INSERT INTO "auth_permission" VALUES(161,41,'add_contenttype','Can add content type');
INSERT INTO "auth_permission" VALUES(162,41,'change_contenttype','Can change content type');
INSERT INTO "auth_permission" VALUES(163,41,'delete_contenttype','Can delete content type');
INSERT INTO "auth_permission" VALUES(164,41,'view_contenttype','Can view content type');
INSERT INTO "auth_permission" VALUES(165,42,'add_session','Can add session');
INSERT INTO "auth_permission" VALUES(166,42,'change_session','Can change session');
INSERT INTO "auth_permission" VALUES(167,42,'delete_session','Can delete session');
INSERT INTO "auth_permission" VALUES(168,42,'view_session','Can view session');
INSERT INTO "auth_permission" VALUES(169,43,'add_accessattempt','Can add access attempt');
INSERT INTO "auth_permission" VALUES(170,43,'change_accessattempt','Can change access attempt');
INSERT INTO "auth_permission" VALUES(171,43,'delete_accessattempt','Can delete access attempt');
INSERT INTO "auth_permission" VALUES(172,43,'view_accessattempt','Can view access attempt');
INSERT INTO "auth_permission" VALUES(173,44,'add_accesslog','Can add access log');
INSERT INTO "auth_permission" VALUES(174,44,'change_accesslog','Can change access log');
INSERT INTO "auth_permission" VALUES(175,44,'delete_accesslog','Can delete access log');
INSERT INTO "auth_permission" VALUES(176,44,'view_accesslog','Can view access log');
INSERT INTO "auth_permission" VALUES(177,45,'add_accessfailurelog','Can add access failure');
INSERT INTO "auth_permission" VALUES(178,45,'change_accessfailurelog','Can change access failure');
INSERT INTO "auth_permission" VALUES(179,45,'delete_accessfailurelog','Can delete access failure');
INSERT INTO "auth_permission" VALUES(180,45,'view_accessfailurelog','Can view access failure');
INSERT INTO "auth_permission" VALUES(181,46,'add_accessattemptexpiration','Can add access attempt expiration');
INSERT INTO "auth_permission" VALUES(182,46,'change_accessattemptexpiration','Can change access attempt expiration');
INSERT INTO "auth_permission" VALUES(183,46,'delete_accessattemptexpiration','Can delete access attempt expiration');
INSERT INTO "auth_permission" VALUES(184,46,'view_accessattemptexpiration','Can view access attempt expiration');
INSERT INTO "auth_permission" VALUES(185,47,'add_schedule','Can add Scheduled task');
INSERT INTO "auth_permission" VALUES(186,47,'change_schedule','Can change Scheduled task');
INSERT INTO "auth_permission" VALUES(187,47,'delete_schedule','Can delete Scheduled task');
INSERT INTO "auth_permission" VALUES(188,47,'view_schedule','Can view Scheduled task');
INSERT INTO "auth_permission" VALUES(189,48,'add_task','Can add Task');
INSERT INTO "auth_permission" VALUES(190,48,'change_task','Can change Task');
INSERT INTO "auth_permission" VALUES(191,48,'delete_task','Can delete Task');
INSERT INTO "auth_permission" VALUES(192,48,'view_task','Can view Task');
INSERT INTO "auth_permission" VALUES(193,49,'add_failure','Can add Failed task');
INSERT INTO "auth_permission" VALUES(194,49,'change_failure','Can change Failed task');
INSERT INTO "auth_permission" VALUES(195,49,'delete_failure','Can delete Failed task');
INSERT INTO "auth_permission" VALUES(196,49,'view_failure','Can view Failed task');
INSERT INTO "auth_permission" VALUES(197,50,'add_success','Can add Successful task');
INSERT INTO "auth_permission" VALUES(198,50,'change_success','Can change Successful task');
INSERT INTO "auth_permission" VALUES(199,50,'delete_success','Can delete Successful task');
INSERT INTO "auth_permission" VALUES(200,50,'view_success','Can view Successful task');
INSERT INTO "auth_permission" VALUES(201,51,'add_ormq','Can add Queued task');
INSERT INTO "auth_permission" VALUES(202,51,'change_ormq','Can change Queued task');
INSERT INTO "auth_permission" VALUES(203,51,'delete_ormq','Can delete Queued task');
INSERT INTO "auth_permission" VALUES(204,51,'view_ormq','Can view Queued task');
CREATE TABLE "auth_user" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "password" varchar(128) NOT NULL, "last_login" datetime NULL, "is_superuser" bool NOT NULL, "username" varchar(150) NOT NULL UNIQUE, "last_name" varchar(150) NOT NULL, "email" varchar(254) NOT NULL, "is_staff" bool NOT NULL, "is_active" bool NOT NULL, "date_joined" datetime NOT NULL, "first_name" varchar(150) NOT NULL);
CREATE TABLE "auth_user_groups" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "group_id" integer NOT NULL REFERENCES "auth_group" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "auth_user_user_permissions" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "permission_id" integer NOT NULL REFERENCES "auth_permission" ("id") DEFERRABLE INITIALLY DEFERRED);
CREATE TABLE "axes_accessattempt" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "get_data" text NOT NULL, "post_data" text NOT NULL, "failures_since_start" integer unsigned NOT NULL CHECK ("failures_since_start" >= 0));
CREATE TABLE "axes_accessattemptexpiration" ("access_attempt_id" integer NOT NULL PRIMARY KEY REFERENCES "axes_accessattempt" ("id") DEFERRABLE INITIALLY DEFERRED, "expires_at" datetime NOT NULL);
CREATE TABLE "axes_accessfailurelog" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "locked_out" bool NOT NULL);
CREATE TABLE "axes_accesslog" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "user_agent" varchar(255) NOT NULL, "ip_address" char(39) NULL, "username" varchar(255) NULL, "http_accept" varchar(1025) NOT NULL, "path_info" varchar(255) NOT NULL, "attempt_time" datetime NOT NULL, "logout_time" datetime NULL, "session_hash" varchar(64) NOT NULL);
CREATE TABLE "django_admin_log" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "object_id" text NULL, "object_repr" varchar(200) NOT NULL, "action_flag" smallint unsigned NOT NULL CHECK ("action_flag" >= 0), "change_message" text NOT NULL, "content_type_id" integer NULL REFERENCES "django_content_type" ("id") DEFERRABLE INITIALLY DEFERRED, "user_id" integer NOT NULL REFERENCES "auth_user" ("id") DEFERRABLE INITIALLY DEFERRED, "action_time" datetime NOT NULL);
CREATE TABLE "django_content_type" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app_label" varchar(100) NOT NULL, "model" varchar(100) NOT NULL);
INSERT INTO "django_content_type" VALUES(1,'forgeweb','signinlink');
INSERT INTO "django_content_type" VALUES(2,'forgeweb','finding');
INSERT INTO "django_content_type" VALUES(3,'tickets','installation');
INSERT INTO "django_content_type" VALUES(4,'tickets','notification');
INSERT INTO "django_content_type" VALUES(5,'tickets','preferences');
INSERT INTO "django_content_type" VALUES(6,'tickets','project');
INSERT INTO "django_content_type" VALUES(7,'tickets','pushkey');
INSERT INTO "django_content_type" VALUES(8,'tickets','pushsubscription');
INSERT INTO "django_content_type" VALUES(9,'tickets','worker');
INSERT INTO "django_content_type" VALUES(10,'tickets','localcomment');
INSERT INTO "django_content_type" VALUES(11,'tickets','localissue');
INSERT INTO "django_content_type" VALUES(12,'tickets','localpull');
INSERT INTO "django_content_type" VALUES(13,'tickets','pullrequest');
INSERT INTO "django_content_type" VALUES(14,'tickets','changedfile');
INSERT INTO "django_content_type" VALUES(15,'tickets','review');
INSERT INTO "django_content_type" VALUES(16,'tickets','criterion');
INSERT INTO "django_content_type" VALUES(17,'tickets','sprint');
INSERT INTO "django_content_type" VALUES(18,'tickets','plan');
INSERT INTO "django_content_type" VALUES(19,'tickets','lesson');
INSERT INTO "django_content_type" VALUES(20,'tickets','ticket');
INSERT INTO "django_content_type" VALUES(21,'tickets','note');
INSERT INTO "django_content_type" VALUES(22,'tickets','job');
INSERT INTO "django_content_type" VALUES(23,'tickets','hostwrite');
INSERT INTO "django_content_type" VALUES(24,'tickets','event');
INSERT INTO "django_content_type" VALUES(25,'tickets','draft');
INSERT INTO "django_content_type" VALUES(26,'tickets','agentrun');
INSERT INTO "django_content_type" VALUES(27,'tickets','transcriptstep');
INSERT INTO "django_content_type" VALUES(28,'tickets','preflight');
INSERT INTO "django_content_type" VALUES(29,'tickets','pause');
INSERT INTO "django_content_type" VALUES(30,'tickets','steprequest');
INSERT INTO "django_content_type" VALUES(31,'tickets','recipetrial');
INSERT INTO "django_content_type" VALUES(32,'tickets','reworkedfile');
INSERT INTO "django_content_type" VALUES(33,'tickets','attachment');
INSERT INTO "django_content_type" VALUES(34,'tickets','brief');
INSERT INTO "django_content_type" VALUES(35,'tickets','seat');
INSERT INTO "django_content_type" VALUES(36,'tickets','refusedhost');
INSERT INTO "django_content_type" VALUES(37,'admin','logentry');
INSERT INTO "django_content_type" VALUES(38,'auth','permission');
INSERT INTO "django_content_type" VALUES(39,'auth','group');
INSERT INTO "django_content_type" VALUES(40,'auth','user');
INSERT INTO "django_content_type" VALUES(41,'contenttypes','contenttype');
INSERT INTO "django_content_type" VALUES(42,'sessions','session');
INSERT INTO "django_content_type" VALUES(43,'axes','accessattempt');
INSERT INTO "django_content_type" VALUES(44,'axes','accesslog');
INSERT INTO "django_content_type" VALUES(45,'axes','accessfailurelog');
INSERT INTO "django_content_type" VALUES(46,'axes','accessattemptexpiration');
INSERT INTO "django_content_type" VALUES(47,'django_q','schedule');
INSERT INTO "django_content_type" VALUES(48,'django_q','task');
INSERT INTO "django_content_type" VALUES(49,'django_q','failure');
INSERT INTO "django_content_type" VALUES(50,'django_q','success');
INSERT INTO "django_content_type" VALUES(51,'django_q','ormq');
CREATE TABLE "django_migrations" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "app" varchar(255) NOT NULL, "name" varchar(255) NOT NULL, "applied" datetime NOT NULL);
INSERT INTO "django_migrations" VALUES(1,'contenttypes','0001_initial','2026-12-31 10:05:06.626309');
INSERT INTO "django_migrations" VALUES(2,'auth','0001_initial','2026-12-31 10:05:06.638382');
INSERT INTO "django_migrations" VALUES(3,'admin','0001_initial','2026-12-31 10:05:06.644337');
INSERT INTO "django_migrations" VALUES(4,'admin','0002_logentry_remove_auto_add','2026-12-31 10:05:06.652151');
INSERT INTO "django_migrations" VALUES(5,'admin','0003_logentry_add_action_flag_choices','2026-12-31 10:05:06.657315');
INSERT INTO "django_migrations" VALUES(6,'contenttypes','0002_remove_content_type_name','2026-12-31 10:05:06.670671');
INSERT INTO "django_migrations" VALUES(7,'auth','0002_alter_permission_name_max_length','2026-12-31 10:05:06.678121');
INSERT INTO "django_migrations" VALUES(8,'auth','0003_alter_user_email_max_length','2026-12-31 10:05:06.686530');
INSERT INTO "django_migrations" VALUES(9,'auth','0004_alter_user_username_opts','2026-12-31 10:05:06.691486');
INSERT INTO "django_migrations" VALUES(10,'auth','0005_alter_user_last_login_null','2026-12-31 10:05:06.698373');
INSERT INTO "django_migrations" VALUES(11,'auth','0006_require_contenttypes_0002','2026-12-31 10:05:06.698866');
INSERT INTO "django_migrations" VALUES(12,'auth','0007_alter_validators_add_error_messages','2026-12-31 10:05:06.703716');
INSERT INTO "django_migrations" VALUES(13,'auth','0008_alter_user_username_max_length','2026-12-31 10:05:06.710821');
INSERT INTO "django_migrations" VALUES(14,'auth','0009_alter_user_last_name_max_length','2026-12-31 10:05:06.717618');
INSERT INTO "django_migrations" VALUES(15,'auth','0010_alter_group_name_max_length','2026-12-31 10:05:06.724476');
INSERT INTO "django_migrations" VALUES(16,'auth','0011_update_proxy_permissions','2026-12-31 10:05:06.729234');
INSERT INTO "django_migrations" VALUES(17,'auth','0012_alter_user_first_name_max_length','2026-12-31 10:05:06.737821');
INSERT INTO "django_migrations" VALUES(18,'axes','0001_initial','2026-12-31 10:05:06.740604');
INSERT INTO "django_migrations" VALUES(19,'axes','0002_auto_20151217_2044','2026-12-31 10:05:06.767865');
INSERT INTO "django_migrations" VALUES(20,'axes','0003_auto_20160322_0929','2026-12-31 10:05:06.776994');
INSERT INTO "django_migrations" VALUES(21,'axes','0004_auto_20181024_1538','2026-12-31 10:05:06.785566');
INSERT INTO "django_migrations" VALUES(22,'axes','0005_remove_accessattempt_trusted','2026-12-31 10:05:06.789738');
INSERT INTO "django_migrations" VALUES(23,'axes','0006_remove_accesslog_trusted','2026-12-31 10:05:06.793341');
INSERT INTO "django_migrations" VALUES(24,'axes','0007_alter_accessattempt_unique_together','2026-12-31 10:05:06.801764');
INSERT INTO "django_migrations" VALUES(25,'axes','0008_accessfailurelog','2026-12-31 10:05:06.803779');
INSERT INTO "django_migrations" VALUES(26,'axes','0009_add_session_hash','2026-12-31 10:05:06.807529');
INSERT INTO "django_migrations" VALUES(27,'axes','0010_accessattemptexpiration','2026-12-31 10:05:06.809581');
INSERT INTO "django_migrations" VALUES(28,'django_q','0001_initial','2026-12-31 10:05:06.813350');
INSERT INTO "django_migrations" VALUES(29,'django_q','0002_auto_20150630_1624','2026-12-31 10:05:06.820333');
INSERT INTO "django_migrations" VALUES(30,'django_q','0003_auto_20150708_1326','2026-12-31 10:05:06.830403');
INSERT INTO "django_migrations" VALUES(31,'django_q','0004_auto_20150710_1043','2026-12-31 10:05:06.834883');
INSERT INTO "django_migrations" VALUES(32,'django_q','0005_auto_20150718_1506','2026-12-31 10:05:06.838602');
INSERT INTO "django_migrations" VALUES(33,'django_q','0006_auto_20150805_1817','2026-12-31 10:05:06.841625');
INSERT INTO "django_migrations" VALUES(34,'django_q','0007_ormq','2026-12-31 10:05:06.843063');
INSERT INTO "django_migrations" VALUES(35,'django_q','0008_auto_20160224_1026','2026-12-31 10:05:06.844558');
INSERT INTO "django_migrations" VALUES(36,'django_q','0009_auto_20171009_0915','2026-12-31 10:05:06.848371');
INSERT INTO "django_migrations" VALUES(37,'django_q','0010_auto_20200610_0856','2026-12-31 10:05:06.860692');
INSERT INTO "django_migrations" VALUES(38,'django_q','0011_auto_20200628_1055','2026-12-31 10:05:06.863878');
INSERT INTO "django_migrations" VALUES(39,'django_q','0012_auto_20200702_1608','2026-12-31 10:05:06.865422');
INSERT INTO "django_migrations" VALUES(40,'django_q','0013_task_attempt_count','2026-12-31 10:05:06.869855');
INSERT INTO "django_migrations" VALUES(41,'django_q','0014_schedule_cluster','2026-12-31 10:05:06.871887');
INSERT INTO "django_migrations" VALUES(42,'django_q','0015_alter_schedule_schedule_type','2026-12-31 10:05:06.875858');
INSERT INTO "django_migrations" VALUES(43,'django_q','0016_schedule_intended_date_kwarg','2026-12-31 10:05:06.877834');
INSERT INTO "django_migrations" VALUES(44,'django_q','0017_task_cluster_alter','2026-12-31 10:05:06.883211');
INSERT INTO "django_migrations" VALUES(45,'django_q','0018_task_success_index','2026-12-31 10:05:06.885796');
INSERT INTO "django_migrations" VALUES(46,'django_q','0019_alter_task_options_alter_ormq_key_alter_ormq_lock_and_more','2026-12-31 10:05:06.927523');
INSERT INTO "django_migrations" VALUES(47,'forgeweb','0001_sign_in_links','2026-12-31 10:05:06.929059');
INSERT INTO "django_migrations" VALUES(48,'forgeweb','0002_findings','2026-12-31 10:05:06.930381');
INSERT INTO "django_migrations" VALUES(49,'sessions','0001_initial','2026-12-31 10:05:06.931938');
INSERT INTO "django_migrations" VALUES(50,'tickets','0001_initial','2026-12-31 10:05:07.626816');
INSERT INTO "django_migrations" VALUES(51,'tickets','0002_landing_check','2026-12-31 10:05:08.504715');
INSERT INTO "django_migrations" VALUES(52,'tickets','0003_step_requests_and_reason_before_wait','2026-12-31 10:05:09.399380');
INSERT INTO "django_migrations" VALUES(53,'tickets','0004_conventions_and_checks','2026-12-31 10:05:10.152413');
INSERT INTO "django_migrations" VALUES(54,'tickets','0005_recipes_and_services','2026-12-31 10:05:10.420935');
INSERT INTO "django_migrations" VALUES(55,'tickets','0006_reworks_and_decisions','2026-12-31 10:05:10.982755');
INSERT INTO "django_migrations" VALUES(56,'tickets','0007_attachments_briefs_and_agent_tools','2026-12-31 10:05:11.347123');
INSERT INTO "django_migrations" VALUES(57,'tickets','0008_conversation_plans_and_adoption','2026-12-31 10:05:12.268941');
INSERT INTO "django_migrations" VALUES(58,'tickets','0009_notes_that_were_read','2026-12-31 10:05:12.315340');
INSERT INTO "django_migrations" VALUES(59,'tickets','0010_merge_trains','2026-12-31 10:05:12.961382');
INSERT INTO "django_migrations" VALUES(60,'tickets','0011_network_and_limits','2026-12-31 10:05:13.187404');
CREATE TABLE "django_q_ormq" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "key" varchar(100) NOT NULL, "payload" text NOT NULL, "lock" datetime NULL);
CREATE TABLE "django_q_schedule" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "func" varchar(256) NOT NULL, "hook" varchar(256) NULL, "args" text NULL, "kwargs" text NULL, "repeats" integer NOT NULL, "next_run" datetime NULL, "task" varchar(100) NULL, "name" varchar(100) NULL, "minutes" smallint unsigned NULL CHECK ("minutes" >= 0), "cron" varchar(100) NULL, "cluster" varchar(100) NULL, "schedule_type" varchar(2) NOT NULL, "intended_date_kwarg" varchar(100) NULL);
CREATE TABLE "django_q_task" ("name" varchar(100) NOT NULL, "func" varchar(256) NOT NULL, "hook" varchar(256) NULL, "args" text NULL, "kwargs" text NULL, "result" text NULL, "started" datetime NOT NULL, "stopped" datetime NOT NULL, "success" bool NOT NULL, "id" varchar(32) NOT NULL PRIMARY KEY, "group" varchar(100) NULL, "attempt_count" integer NOT NULL, "cluster" varchar(100) NULL);
CREATE TABLE "django_session" ("session_key" varchar(40) NOT NULL PRIMARY KEY, "session_data" text NOT NULL, "expire_date" datetime NOT NULL);
CREATE TABLE "forgeweb_finding" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "level" varchar(10) NOT NULL, "subject" text NOT NULL, "text" text NOT NULL, "checked_at" datetime NOT NULL);
INSERT INTO "forgeweb_finding" VALUES(1,'ok','claude is paid by','your subscription, through CLAUDE_CODE_OAUTH_TOKEN','2026-12-31 07:05:13.641404');
INSERT INTO "forgeweb_finding" VALUES(2,'ok','sandbox','Agents and gates run under bubblewrap.','2026-12-31 07:05:13.641723');
INSERT INTO "forgeweb_finding" VALUES(3,'warning','blog gates','There are none. Set them: forgeweb project set blog gates=...','2026-12-31 07:05:13.641909');
CREATE TABLE "forgeweb_signinlink" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "digest" varchar(64) NOT NULL UNIQUE, "expires_at" datetime NOT NULL);
INSERT INTO "forgeweb_signinlink" VALUES(1,'sample','2026-01-02 03:04:00');
CREATE TABLE "tickets_agentrun" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "worker" varchar(50) NOT NULL, "role" varchar(10) NOT NULL, "mode" varchar(20) NOT NULL, "agent" varchar(20) NOT NULL, "model" varchar(255) NOT NULL, "started_at" datetime NOT NULL, "finished_at" datetime NULL, "ending" varchar(20) NOT NULL, "detail" text NOT NULL, "cost_usd" real NULL, "input_tokens" bigint unsigned NOT NULL CHECK ("input_tokens" >= 0), "output_tokens" bigint unsigned NOT NULL CHECK ("output_tokens" >= 0), "job_id" bigint NULL REFERENCES "tickets_job" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" bigint NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "ticket_id" bigint NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_agentrun" VALUES(1,'main','develop','','claude','sonnet','2026-12-31 07:51:34.671000','2026-12-31 08:05:13.268895','replied','',6.31589733461248137302e-01,0,0,NULL,NULL,1);
INSERT INTO "tickets_agentrun" VALUES(2,'main','develop','','claude','sonnet','2026-12-31 04:36:24.780175','2026-12-31 05:05:13.276594','replied','',9.13918816648951581882e-01,0,0,NULL,NULL,2);
INSERT INTO "tickets_agentrun" VALUES(3,'main','develop','','claude','sonnet','2026-12-31 04:36:24.780175','2026-12-31 05:05:13.276594','replied','',0.793499790320846,0,0,NULL,NULL,2);
INSERT INTO "tickets_agentrun" VALUES(78,'main','develop','','claude','sonnet','2026-12-31 09:35:13.606493','2026-12-31 09:39:13.606499','replied','',0.96,0,0,NULL,NULL,61);
INSERT INTO "tickets_agentrun" VALUES(79,'main','review','','claude','opus','2026-12-31 09:35:13.606894','2026-12-31 09:39:13.606900','replied','',0.46,0,0,NULL,NULL,61);
INSERT INTO "tickets_agentrun" VALUES(80,'main','develop','','claude','sonnet','2026-12-31 10:01:13.634338',NULL,'','',NULL,0,0,NULL,NULL,64);
INSERT INTO "tickets_agentrun" VALUES(81,'main','develop','','claude','sonnet','2026-12-31 05:05:13.832822','2026-12-31 10:05:13.835230','','',2.5,0,0,NULL,NULL,71);
INSERT INTO "tickets_agentrun" VALUES(82,'main','develop','','claude','sonnet','2026-12-31 05:05:13.832822','2026-12-31 10:05:13.837093','','',2.5,0,0,NULL,NULL,72);
INSERT INTO "tickets_agentrun" VALUES(83,'main','develop','','claude','sonnet','2026-12-31 05:05:13.832822','2026-12-31 10:05:13.838890','','',2.5,0,0,NULL,NULL,73);
INSERT INTO "tickets_agentrun" VALUES(84,'main','develop','','claude','sonnet','2026-12-31 05:05:13.840931','2026-12-31 10:05:13.842735','','',2.5,0,0,NULL,NULL,75);
INSERT INTO "tickets_agentrun" VALUES(85,'main','develop','','claude','sonnet','2026-12-31 05:05:13.840931','2026-12-31 10:05:13.844559','','',2.5,0,0,NULL,NULL,76);
INSERT INTO "tickets_agentrun" VALUES(86,'main','develop','','claude','sonnet','2026-12-31 05:05:13.844936','2026-12-31 10:05:13.846710','','',2.5,0,0,NULL,NULL,77);
INSERT INTO "tickets_agentrun" VALUES(87,'main','develop','','claude','sonnet','2026-12-31 05:05:13.844936','2026-12-31 10:05:13.848642','','',2.5,0,0,NULL,NULL,78);
CREATE TABLE "tickets_attachment" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(255) NOT NULL, "address" text NOT NULL, "origin" text NOT NULL, "content" BLOB NOT NULL, "size" integer unsigned NOT NULL CHECK ("size" >= 0), "image_type" varchar(20) NOT NULL, "problem" text NOT NULL, "created_at" datetime NOT NULL, "ticket_id" bigint NOT NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_attachment" VALUES(1,'sample','Sample text, l''été','Sample text, l''été',X'89504E47',0,'sample','Sample text, l''été','2026-12-31 10:05:13.892414',1);
CREATE TABLE "tickets_brief" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "system" text NOT NULL, "prompt" text NOT NULL, "loaded" text NOT NULL, "run_id" bigint NOT NULL UNIQUE REFERENCES "tickets_agentrun" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_brief" VALUES(1,'Sample text, l''été','Sample text, l''été','Sample text, l''été',1);
CREATE TABLE "tickets_changedfile" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "path" text NOT NULL, "added" integer unsigned NOT NULL CHECK ("added" >= 0), "removed" integer unsigned NOT NULL CHECK ("removed" >= 0), "patch" text NOT NULL, "pull_id" bigint NOT NULL REFERENCES "tickets_pullrequest" ("id") DEFERRABLE INITIALLY DEFERRED, "old_path" text NOT NULL);
INSERT INTO "tickets_changedfile" VALUES(1,'shop/cart.py',7,1,'@@ -1,5 +1,11 @@
+SHIPPING = 490
+FREE_FROM = 5000
+
 def total(prices):
     """The cart''s total, in cents."""
-    return sum(prices)
+    goods = sum(prices)
+    if goods >= FREE_FROM:
+        return goods
+    return goods + SHIPPING  # https://shop.example.com/help/shipping-and-returns/how-much-does-it-cost
',1,'');
INSERT INTO "tickets_changedfile" VALUES(2,'uv.lock',412,96,'@@ -1 +1 @@
-version = 1
+version = 2',1,'');
INSERT INTO "tickets_changedfile" VALUES(3,'cart.py',1,1,'diff --git a/cart.py b/cart.py
index 1111111..2222222 100644
--- a/cart.py
+++ b/cart.py
@@ -10,2 +10,2 @@
 def total(prices):
-    return sum(prices)
+    return sum(prices) + 490
',2,'');
INSERT INTO "tickets_changedfile" VALUES(4,'requirements.txt',1,1,'@@ -1 +1 @@
-pillow==4.2.1
+pillow==5.0.0',3,'');
CREATE TABLE "tickets_chore" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "step" varchar(20) NOT NULL, "subject" bigint unsigned NOT NULL CHECK ("subject" >= 0), "actor" varchar(255) NOT NULL, "due_at" datetime NOT NULL, "failures" integer unsigned NOT NULL CHECK ("failures" >= 0), "error" text NOT NULL, "project_id" bigint NOT NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_chore" VALUES(1,'sync',0,'forge','2026-12-31 10:05:13.923860',0,'Sample text, l''été',1);
CREATE TABLE "tickets_criterion" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "text" text NOT NULL, "met" bool NOT NULL, "evidence" text NOT NULL, "review_id" bigint NOT NULL REFERENCES "tickets_review" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_criterion" VALUES(1,'Shipping costs $4.90',1,'`test_a_small_cart_pays_shipping`',1);
INSERT INTO "tickets_criterion" VALUES(2,'It is free from $50',1,'shop/cart.py:7, tested at exactly $50',1);
CREATE TABLE "tickets_draft" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "key" char(32) NOT NULL, "tried_at" datetime NULL, "look_since" datetime NULL, "number" smallint unsigned NOT NULL CHECK ("number" >= 0), "title" varchar(255) NOT NULL, "goal" text NOT NULL, "criteria" text NOT NULL, "done" text NOT NULL, "plan_id" bigint NOT NULL REFERENCES "tickets_plan" ("id") DEFERRABLE INITIALLY DEFERRED, "issue_id" bigint NULL UNIQUE REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_draft" VALUES(1,'e2dc06f206194faa9054ae1628edbc28',NULL,NULL,1,'Store gift cards','Add a `GiftCard` model with a code and a balance in cents.','A code is unique
Existing orders are not changed','Tests cover it, and `make test` passes.',1,NULL);
INSERT INTO "tickets_draft" VALUES(2,'ce5742c1b9c44ef19cda5a6e99f70217',NULL,NULL,2,'Pay with a gift card at checkout','A code lowers the total by up to its balance.','The balance never drops below 0
Existing orders are not changed','Tests cover it, and `make test` passes.',1,NULL);
INSERT INTO "tickets_draft" VALUES(3,'9499326819194ce2ac9c1ff45dd4cd14',NULL,NULL,3,'Show the balance','A customer can look a code up, to see what is left.','An unknown code gets a 404
Existing orders are not changed','Tests cover it, and `make test` passes.',1,NULL);
CREATE TABLE "tickets_draft_depends_on" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "from_draft_id" bigint NOT NULL REFERENCES "tickets_draft" ("id") DEFERRABLE INITIALLY DEFERRED, "to_draft_id" bigint NOT NULL REFERENCES "tickets_draft" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_draft_depends_on" VALUES(1,2,1);
INSERT INTO "tickets_draft_depends_on" VALUES(2,3,2);
CREATE TABLE "tickets_event" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(10) NOT NULL, "actor" varchar(255) NOT NULL, "old_status" varchar(20) NOT NULL, "new_status" varchar(20) NOT NULL, "cause" varchar(10) NOT NULL, "text" text NOT NULL, "page" varchar(100) NOT NULL, "created_at" datetime NOT NULL, "project_id" bigint NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "ticket_id" bigint NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_event" VALUES(1,'moved','forge','','merged','','Merged.','','2026-12-31 08:05:13.268895',NULL,1);
INSERT INTO "tickets_event" VALUES(2,'moved','forge','','merged','','Merged.','','2026-12-31 05:05:13.276594',NULL,2);
INSERT INTO "tickets_event" VALUES(61,'noted','forge','','blocked','question','Blocked.','','2026-12-29 10:05:13.593776',NULL,NULL);
INSERT INTO "tickets_event" VALUES(62,'noted','forge','','blocked','question','Blocked.','','2026-12-29 10:05:13.594073',NULL,NULL);
INSERT INTO "tickets_event" VALUES(63,'noted','forge','','blocked','question','Blocked.','','2026-12-29 10:05:13.594335',NULL,NULL);
INSERT INTO "tickets_event" VALUES(64,'noted','forge','','blocked','question','Blocked.','','2026-12-29 10:05:13.594589',NULL,NULL);
INSERT INTO "tickets_event" VALUES(65,'noted','forge','','blocked','question','Blocked.','','2026-12-29 10:05:13.594833',NULL,NULL);
INSERT INTO "tickets_event" VALUES(66,'noted','forge','','blocked','question','Blocked.','','2026-12-29 10:05:13.595112',NULL,NULL);
INSERT INTO "tickets_event" VALUES(67,'noted','forge','','blocked','attempts','Blocked.','','2026-12-29 10:05:13.595354',NULL,NULL);
INSERT INTO "tickets_event" VALUES(68,'noted','forge','','blocked','attempts','Blocked.','','2026-12-29 10:05:13.595609',NULL,NULL);
INSERT INTO "tickets_event" VALUES(69,'noted','forge','','blocked','attempts','Blocked.','','2026-12-29 10:05:13.595847',NULL,NULL);
INSERT INTO "tickets_event" VALUES(70,'noted','forge','','blocked','ci','Blocked.','','2026-12-29 10:05:13.596091',NULL,NULL);
INSERT INTO "tickets_event" VALUES(71,'moved','forge','','ready','','Labelled ready-to-dev.','','2026-12-31 09:35:13.607299',NULL,61);
INSERT INTO "tickets_event" VALUES(72,'moved','forge','','','','dev_attempts (3) is spent. The gate `make test` failed.

FAILED tests/test_images.py::test_thumbnails_keep_their_ratio - AssertionError: 1.5 != 1.33
1 failed, 212 passed','','2026-12-31 09:35:13.608555',NULL,61);
INSERT INTO "tickets_event" VALUES(73,'moved','forge','','in_review','','Pushed a1b2c3d4.','','2026-12-31 09:35:13.608885',NULL,61);
CREATE TABLE "tickets_hostwrite" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(20) NOT NULL, "text" text NOT NULL, "key" char(32) NOT NULL, "tries" integer unsigned NOT NULL CHECK ("tries" >= 0), "error" text NOT NULL, "due_at" datetime NOT NULL, "pull_id" bigint NULL REFERENCES "tickets_pullrequest" ("id") DEFERRABLE INITIALLY DEFERRED, "ticket_id" bigint NOT NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED, "thread" text NOT NULL);
INSERT INTO "tickets_hostwrite" VALUES(1,'labels','Sample text, l''été','6dd96cbf728a447dab9b9f4a2e34e601',0,'Sample text, l''été','2026-12-31 10:05:13.913543',1,1,'Sample text, l''été');
CREATE TABLE "tickets_installation" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "url" text NOT NULL, "key_digest" varchar(64) NOT NULL, "environment" text NOT NULL);
INSERT INTO "tickets_installation" VALUES(1,'Sample text, l''été','sample','gAAAAABrNijZbqONV4-yszDauukMj3Zp8uBZJuPWVxybaHQ5a0n7KKqPxLevIxXjHks6PbMHsdYVnBtpcY6vNBjOMhR3VJKyQw==');
CREATE TABLE "tickets_job" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "lane" varchar(300) NOT NULL UNIQUE, "step" varchar(20) NOT NULL, "folder" text NOT NULL, "created_at" datetime NOT NULL, "enqueued_at" datetime NOT NULL, "claimed" bool NOT NULL, "stop_asked" bool NOT NULL, "chore_id" bigint NULL REFERENCES "tickets_chore" ("id") DEFERRABLE INITIALLY DEFERRED, "project_id" bigint NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "pull_id" bigint NULL REFERENCES "tickets_pullrequest" ("id") DEFERRABLE INITIALLY DEFERRED, "ticket_id" bigint NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED, "worker_id" bigint NOT NULL REFERENCES "tickets_worker" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_job" VALUES(1,'Export orders as CSV','develop','','2026-12-31 10:05:13.615092','2026-12-31 10:05:13.615097',0,0,NULL,NULL,NULL,64,1);
INSERT INTO "tickets_job" VALUES(2,'Accept discount codes','develop','','2026-12-31 10:05:13.627673','2026-12-31 10:05:13.627680',0,0,NULL,NULL,NULL,65,1);
CREATE TABLE "tickets_lesson" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "text" text NOT NULL, "state" varchar(10) NOT NULL, "sprint_id" bigint NOT NULL REFERENCES "tickets_sprint" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_lesson" VALUES(1,'Money is in whole cents: never use a float for it.','suggested',3);
INSERT INTO "tickets_lesson" VALUES(2,'Add a migration test when a column changes type.','suggested',3);
INSERT INTO "tickets_lesson" VALUES(3,'Run `make assets` before a template test.','accepted',3);
CREATE TABLE "tickets_localcomment" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "folder" text NOT NULL, "number" integer unsigned NOT NULL CHECK ("number" >= 0), "on_pull" bool NOT NULL, "body" text NOT NULL);
INSERT INTO "tickets_localcomment" VALUES(1,'Sample text, l''été',7,1,'Sample text, l''été');
CREATE TABLE "tickets_localissue" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "folder" text NOT NULL, "number" integer unsigned NOT NULL CHECK ("number" >= 0), "title" text NOT NULL, "body" text NOT NULL, "labels" text NOT NULL, "is_open" bool NOT NULL, "updated_at" datetime NOT NULL);
INSERT INTO "tickets_localissue" VALUES(1,'Sample text, l''été',7,'Sample text, l''été','Sample text, l''été','Sample text, l''été',1,'2026-12-31 10:05:13.893539');
CREATE TABLE "tickets_localpull" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "folder" text NOT NULL, "number" integer unsigned NOT NULL CHECK ("number" >= 0), "title" text NOT NULL, "body" text NOT NULL, "branch" varchar(255) NOT NULL, "base" varchar(255) NOT NULL, "head" varchar(64) NOT NULL, "state" varchar(10) NOT NULL, "merge_sha" varchar(64) NOT NULL);
INSERT INTO "tickets_localpull" VALUES(1,'Sample text, l''été',7,'Sample text, l''été','Sample text, l''été','sample','sample','sample','open','sample');
CREATE TABLE "tickets_note" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "author" varchar(255) NOT NULL, "text" text NOT NULL, "host_id" varchar(100) NOT NULL, "unread" bool NOT NULL, "created_at" datetime NOT NULL, "ticket_id" bigint NOT NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED, "place" text NOT NULL, "awaits_reply" bool NOT NULL, "kind" varchar(10) NOT NULL, "read_by" varchar(10) NOT NULL, "thread" text NOT NULL);
INSERT INTO "tickets_note" VALUES(1,'ann','Is it free at exactly $50?','pull-31-1',0,'2026-12-31 09:25:13.604515',61,'shop/cart.py:7',0,'comment','develop','');
INSERT INTO "tickets_note" VALUES(2,'the developer agent','Yes. I added a test.','',1,'2026-12-31 09:34:13.605084',61,'',0,'reply','','');
INSERT INTO "tickets_note" VALUES(3,'the developer agent','1. Add a `GiftCard` model, with a balance in cents.
2. Take it off in `total`, after shipping.
3. Test both.','',0,'2026-12-31 10:05:13.639332',70,'',0,'plan','','');
INSERT INTO "tickets_note" VALUES(4,'ann','Dates must be in ISO 8601.','1',1,'2026-12-31 10:05:13.639657',64,'',0,'comment','develop','');
INSERT INTO "tickets_note" VALUES(5,'owner','Leave out cancelled orders.','',1,'2026-12-31 10:05:13.639951',64,'',1,'comment','','');
CREATE TABLE "tickets_notification" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "destination" varchar(32) NOT NULL, "topic" varchar(10) NOT NULL, "title" text NOT NULL, "body" text NOT NULL, "path" text NOT NULL, "held" bool NOT NULL, "created_at" datetime NOT NULL, "due_at" datetime NULL, "tries" integer unsigned NOT NULL CHECK ("tries" >= 0), "tried_at" datetime NULL, "error" text NOT NULL);
INSERT INTO "tickets_notification" VALUES(1,'sample','approval','Sample text, l''été','Sample text, l''été','Sample text, l''été',0,'2026-12-31 10:05:13.897662','2026-12-31 10:05:13.897666',0,'2026-01-02 03:04:00','Sample text, l''été');
CREATE TABLE "tickets_pause" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "cause" varchar(20) NOT NULL, "reason" text NOT NULL, "model" varchar(300) NOT NULL, "until" datetime NULL, "probe_at" datetime NULL, "created_at" datetime NOT NULL, "project_id" bigint NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "worker_id" bigint NULL REFERENCES "tickets_worker" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_pause" VALUES(1,'owner','Sample text, l''été','sample','2026-01-02 03:04:00','2026-01-02 03:04:00','2026-12-31 10:05:13.928144',1,1);
CREATE TABLE "tickets_plan" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "title" varchar(100) NOT NULL, "specification" text NOT NULL, "state" varchar(10) NOT NULL, "tries" smallint unsigned NOT NULL CHECK ("tries" >= 0), "problem" text NOT NULL, "sprint_name" varchar(100) NOT NULL, "cap_usd" real NULL, "created_at" datetime NOT NULL, "project_id" bigint NOT NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "sprint_id" bigint NULL UNIQUE REFERENCES "tickets_sprint" ("id") DEFERRABLE INITIALLY DEFERRED, "name_for_later" varchar(100) NOT NULL);
INSERT INTO "tickets_plan" VALUES(1,'Gift cards','# Gift cards

Customers can buy and spend them.','drafted',0,'','',NULL,'2026-12-31 10:05:13.642359',1,NULL,'');
INSERT INTO "tickets_plan" VALUES(2,'Loyalty points','# Gift cards

Customers can buy and spend them.','failed',0,'The agent was silent for 600 seconds.','',NULL,'2026-12-31 10:05:13.832431',1,NULL,'');
CREATE TABLE "tickets_preferences" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "apprise_urls" text NOT NULL, "notify_approval" bool NOT NULL, "notify_blocked" bool NOT NULL, "notify_merged" bool NOT NULL, "notify_paused" bool NOT NULL, "notify_trouble" bool NOT NULL, "time_zone" varchar(64) NOT NULL, "quiet_hours" bool NOT NULL, "quiet_start" time NOT NULL, "quiet_end" time NOT NULL, "heartbeat_url" text NOT NULL, "heartbeat_at" datetime NULL, "heartbeat_error" text NOT NULL);
INSERT INTO "tickets_preferences" VALUES(1,'gAAAAABrNijZHaUmxkZb0kYw6qxzW9TAF-jYkZE-58RQWVShDxAzB-YpUe8cNYDwn7Ztt_-DbmNgI3gfRQd484YHXQs6rxIkKjD2oLag-7WojVQWh46Uh86-bD5JaEzW5LZR4-e7Z3lq',1,1,1,1,1,'',1,'22:00:00','07:00:00','',NULL,'');
CREATE TABLE "tickets_preflight" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "fingerprint" varchar(64) NOT NULL, "problem" text NOT NULL, "failures" integer unsigned NOT NULL CHECK ("failures" >= 0), "retry_at" datetime NULL, "project_id" bigint NOT NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "worker_id" bigint NOT NULL REFERENCES "tickets_worker" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_preflight" VALUES(1,'sample','Sample text, l''été',0,'2026-01-02 03:04:00',1,1);
CREATE TABLE "tickets_project" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "dev_attempts" smallint unsigned NOT NULL CHECK ("dev_attempts" >= 0), "gate_fixes" smallint unsigned NOT NULL CHECK ("gate_fixes" >= 0), "review_rounds" smallint unsigned NOT NULL CHECK ("review_rounds" >= 0), "conflict_fixes" smallint unsigned NOT NULL CHECK ("conflict_fixes" >= 0), "resumes" smallint unsigned NOT NULL CHECK ("resumes" >= 0), "ticket_runs" smallint unsigned NOT NULL CHECK ("ticket_runs" >= 0), "ticket_usd" real NOT NULL, "name" varchar(50) NOT NULL UNIQUE, "host" varchar(20) NOT NULL, "source" text NOT NULL, "token" text NOT NULL, "login" varchar(255) NOT NULL, "base" varchar(255) NOT NULL, "merge" varchar(10) NOT NULL, "merge_method" varchar(10) NOT NULL, "ci" varchar(10) NOT NULL, "ready_label" varchar(50) NOT NULL, "commit_author" varchar(255) NOT NULL, "trusted_users" text NOT NULL, "board" varchar(255) NOT NULL, "webhook_secret" text NOT NULL, "gates" text NOT NULL, "setup" text NOT NULL, "env" text NOT NULL, "copy_files" text NOT NULL, "sandbox_paths" text NOT NULL, "test_command" text NOT NULL, "proof" varchar(10) NOT NULL, "test_paths" text NOT NULL, "protected_paths" text NOT NULL, "unscanned_paths" text NOT NULL, "max_diff_lines" integer unsigned NOT NULL CHECK ("max_diff_lines" >= 0), "coverage_reports" text NOT NULL, "min_coverage" real NOT NULL, "rerun_flaky" bool NOT NULL, "packages" text NOT NULL, "package_gates" text NOT NULL, "docs_pass" bool NOT NULL, "dependency_bots" text NOT NULL, "promote_to" varchar(255) NOT NULL, "promote_when" varchar(10) NOT NULL, "release_when" varchar(10) NOT NULL, "context" text NOT NULL, "dev_rules" text NOT NULL, "review_rules" text NOT NULL, "triage_rules" text NOT NULL, "plan_rules" text NOT NULL, "docs_rules" text NOT NULL, "vault" text NOT NULL, "dev_agent" varchar(20) NOT NULL, "review_agent" varchar(20) NOT NULL, "triage_agent" varchar(20) NOT NULL, "agent_command" text NOT NULL, "dev_model" varchar(255) NOT NULL, "review_model" varchar(255) NOT NULL, "triage_model" varchar(255) NOT NULL, "poll_seconds" real NOT NULL, "run_timeout_seconds" real NOT NULL, "silence_seconds" real NOT NULL, "gate_timeout_seconds" real NOT NULL, "ci_timeout_seconds" real NOT NULL, "ci_waits" smallint unsigned NOT NULL CHECK ("ci_waits" >= 0), "ci_settle_seconds" real NOT NULL, "stall_seconds" real NOT NULL, "triage_delay_seconds" real NOT NULL, "sync_at" datetime NOT NULL, "synced_to" datetime NULL, "full_sync_at" datetime NOT NULL, "problem" text NOT NULL, "failures" integer unsigned NOT NULL CHECK ("failures" >= 0), "quiet_until" datetime NULL, "base_checked" varchar(64) NOT NULL, "base_failures" text NOT NULL, "base_overruled" varchar(64) NOT NULL, "gates_failed_on" varchar(64) NOT NULL, "watch_base_until" datetime NULL, "pulls_at" datetime NOT NULL, "pulls_read_to" datetime NULL, "released" varchar(100) NOT NULL, "release_url" text NOT NULL, "blocks_in_a_row" integer unsigned NOT NULL CHECK ("blocks_in_a_row" >= 0), "hold_labels" text NOT NULL, "advisory_checks" text NOT NULL, "base_failed_gates" bool NOT NULL, "branch_prefix" varchar(100) NOT NULL, "ci_skips" text NOT NULL, "commit_style" varchar(20) NOT NULL, "no_checks_seconds" real NOT NULL, "paced_until" datetime NULL, "sign_off" bool NOT NULL, "signing_key" varchar(1000) NOT NULL, "proposed" text NOT NULL, "services" text NOT NULL, "escalate_model" varchar(255) NOT NULL, "mcp_servers" text NOT NULL, "owner_skills" text NOT NULL, "web" bool NOT NULL, "approvers" text NOT NULL, "plan_first" bool NOT NULL, "merge_train" smallint unsigned NOT NULL CHECK ("merge_train" >= 0), "no_trains_until" datetime NULL, "train_blames" integer unsigned NOT NULL CHECK ("train_blames" >= 0), "train_obstacle" text NOT NULL, "train_offer" varchar(10) NOT NULL, "allowed_hosts" text NOT NULL, "max_processes" integer unsigned NOT NULL CHECK ("max_processes" >= 0), "memory_mb" integer unsigned NOT NULL CHECK ("memory_mb" >= 0), "network" varchar(10) NOT NULL);
INSERT INTO "tickets_project" VALUES(1,3,2,4,2,3,30,20.0,'shop','local','/nowhere/shop','gAAAAABrNijZANmxRICbKIui0P7arpipLtKhtooOK9HuElAxWWWUOPx12oZ-QiYoz7UItapxglw6fWYY0RCPnaJlkM54Cni_3w==','','main','ask','rebase','gates','ready-to-dev','Owner <owner@example.invalid>','','','gAAAAABrNijZF9cp2hYXIHiTU8pqZZr89lVGIOK8TmnW4SNWa8vmDPgiRSSrqzjiQnM_Ap-xyZbIPpo-K_OpfNxksH9UEv2inQ==','make test','','gAAAAABrNijZR8_lrqjNcELWzSV2pQPzfljJ50VeCj9rZKi-i_We01ABJ_LovwhhnNQXcrPlBALHCuC8ERURWMmUSkyqJnHicw==','','','','show','','','',2000,'',0.0,0,'','',0,'','production','asked','asked','','','','','','','','claude','claude','claude','','sonnet','opus','opus',10.0,2700.0,600.0,1800.0,1800.0,3,15.0,7200.0,900.0,'2026-12-31 10:05:13.263416',NULL,'2026-12-31 10:05:13.263428','',0,NULL,'','','','',NULL,'2026-12-31 10:05:13.263431',NULL,'v1.4.0','',0,'do-not-merge
do not merge
hold
wip','',0,'feat/','','conventional',300.0,NULL,0,'','','','','','',0,'',0,1,NULL,0,'','','',1000,0,'open');
INSERT INTO "tickets_project" VALUES(2,3,2,4,2,3,30,20.0,'blog','local','/nowhere/blog','gAAAAABrNijZANmxRICbKIui0P7arpipLtKhtooOK9HuElAxWWWUOPx12oZ-QiYoz7UItapxglw6fWYY0RCPnaJlkM54Cni_3w==','','main','auto','rebase','gates','ready-to-dev','Owner <owner@example.invalid>','','','gAAAAABrNijZF9cp2hYXIHiTU8pqZZr89lVGIOK8TmnW4SNWa8vmDPgiRSSrqzjiQnM_Ap-xyZbIPpo-K_OpfNxksH9UEv2inQ==','make test','','','','','','show','','','',2000,'',0.0,0,'','',0,'','','asked','asked','','','','','','','','claude','claude','claude','','sonnet','opus','opus',10.0,2700.0,600.0,1800.0,1800.0,3,15.0,7200.0,900.0,'2026-12-31 10:05:13.268031',NULL,'2026-12-31 10:05:13.268038','',0,NULL,'','','','',NULL,'2026-12-31 10:05:13.268041',NULL,'','',0,'do-not-merge
do not merge
hold
wip','',0,'feat/','','conventional',300.0,NULL,0,'','','','','','',0,'',0,1,NULL,0,'','','',1000,0,'open');
CREATE TABLE "tickets_pullrequest" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "number" integer unsigned NOT NULL CHECK ("number" >= 0), "url" text NOT NULL, "title" varchar(255) NOT NULL, "description" text NOT NULL, "branch" varchar(255) NOT NULL, "base" varchar(255) NOT NULL, "state" varchar(10) NOT NULL, "opened_at" datetime NOT NULL, "is_revert" bool NOT NULL, "owner_note" text NOT NULL, "fork" varchar(64) NOT NULL, "head" varchar(64) NOT NULL, "content" varchar(64) NOT NULL, "updating_to" varchar(64) NOT NULL, "reviewed_content" varchar(64) NOT NULL, "approved_content" varchar(64) NOT NULL, "refused_content" varchar(64) NOT NULL, "owner_reason" text NOT NULL, "verdicts_missed" smallint unsigned NOT NULL CHECK ("verdicts_missed" >= 0), "requests_answered" text NOT NULL, "ci" varchar(10) NOT NULL, "ci_summary" text NOT NULL, "ci_report" text NOT NULL, "ci_excused" bool NOT NULL, "rerun_jobs" text NOT NULL, "ci_needs_person" bool NOT NULL, "ci_since" datetime NOT NULL, "green_since" datetime NULL, "ci_waits_used" smallint unsigned NOT NULL CHECK ("ci_waits_used" >= 0), "replayed" bool NOT NULL, "conflicted" bool NOT NULL, "seen_at" datetime NOT NULL, "poll_at" datetime NOT NULL, "idle_since" datetime NULL, "queued_at" datetime NULL, "merge_at" datetime NULL, "held_reason" text NOT NULL, "refusal" text NOT NULL, "awaits" text NOT NULL, "enqueued" bool NOT NULL, "merged_onto" varchar(64) NOT NULL, "merge_sha" varchar(64) NOT NULL, "merged_at" datetime NULL, "project_id" bigint NOT NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "ticket_id" bigint NOT NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED, "account" text NOT NULL, "hold" text NOT NULL, "last_note_shown" bigint unsigned NOT NULL CHECK ("last_note_shown" >= 0), "message" text NOT NULL, "objection" text NOT NULL, "objection_stands" bool NOT NULL, "reply" text NOT NULL, "scan" varchar(10) NOT NULL, "dequeued" bool NOT NULL, "withdrawn" bool NOT NULL, "updating_onto" varchar(64) NOT NULL, "approvers" text NOT NULL, "approvers_for" varchar(64) NOT NULL, "ci_is_absent" bool NOT NULL, "ci_remarks" text NOT NULL, "dismissed_approvers" text NOT NULL, "had_checks" bool NOT NULL, "read_all_at" datetime NOT NULL, "revised_at" datetime NOT NULL, "revision" varchar(64) NOT NULL, "stand_in" varchar(10) NOT NULL, "owner_saw" varchar(64) NOT NULL, "owner_saw_content" varchar(64) NOT NULL, "owner_saw_fork" varchar(64) NOT NULL, "repairs_since" text NOT NULL, "sent_back_with" text NOT NULL, "addressed_at" datetime NULL, "approval_stood" bool NOT NULL, "approvals_are_stale" bool NOT NULL, "approvals_used" text NOT NULL, "approved_by" varchar(255) NOT NULL, "discussed_by" text NOT NULL, "last_discussed" text NOT NULL, "other_approvers" text NOT NULL, "conflict_turn" datetime NULL, "in_line_since" datetime NULL, "rides_alone" bool NOT NULL, "seconds_in_line" real NOT NULL, "suspected" bool NOT NULL, "update_due" bool NOT NULL, "follows_id" bigint NULL REFERENCES "tickets_pullrequest" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_pullrequest" VALUES(1,31,'https://git.example.com/acme/shop/pulls/31','Add shipping, free from $50','','feat/31','main','open','2026-12-31 10:05:13.599441',0,'','','a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4','a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4','','a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4','','','',0,'','green','all checks passed','',0,'',0,'2026-12-31 10:05:13.599297',NULL,0,0,0,'2026-12-31 10:05:13.599279','2026-12-31 10:05:13.599284',NULL,NULL,NULL,'','','',0,'','',NULL,1,61,'`total` now adds $4.90 of shipping below $50. Tests cover both sides of the threshold.','',0,'','',0,'','clean',0,0,'','','',0,'','',0,'2026-12-31 10:05:13.599293','2026-12-31 10:05:13.599290','','','','','','','',NULL,0,0,'','','','','',NULL,NULL,0,0.0,0,0,NULL);
INSERT INTO "tickets_pullrequest" VALUES(2,36,'','Email a receipt','','feat/36','main','open','2026-12-31 10:05:13.630978',0,'','','a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4','a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4','','','','','',0,'','pending','','',0,'',0,'2026-12-31 10:05:13.630835',NULL,0,0,0,'2026-12-31 10:05:13.630820','2026-12-31 10:05:13.630824',NULL,NULL,NULL,'','','',0,'','',NULL,1,66,'','',0,'','',0,'','',0,0,'','','',0,'','',0,'2026-12-31 10:05:13.630832','2026-12-31 10:05:13.630829','','','','','','','',NULL,0,0,'','','','','',NULL,NULL,0,0.0,0,0,NULL);
INSERT INTO "tickets_pullrequest" VALUES(3,50,'','chore(deps): bump pillow from 4.2.1 to 5.0.0','','feat/50','main','open','2026-12-31 10:05:13.853075',0,'','','a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4','a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4','','a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4','','','It needs you. 4.2.1 to 5.0.0 is a major update.',0,'','green','','',0,'',0,'2026-12-31 10:05:13.852960',NULL,0,0,0,'2026-12-31 10:05:13.852945','2026-12-31 10:05:13.852949',NULL,NULL,NULL,'','','',0,'','',NULL,1,80,'','',0,'','',0,'','',0,0,'','','',0,'','',0,'2026-12-31 10:05:13.852957','2026-12-31 10:05:13.852954','','','','','','','',NULL,0,0,'','','','','',NULL,NULL,0,0.0,0,0,NULL);
CREATE TABLE "tickets_pushkey" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "private_key" text NOT NULL);
INSERT INTO "tickets_pushkey" VALUES(1,'gAAAAABrNijZUe6Zfoq76iERu-caU5uBLlrrsJNm3bu8A-Nt6J9egdehrRjFcvCgK78ntOv5ElmsCfrw3H8CXaQXGglJnX3ElFWohCpl3b4ulYAn7upnnLUX9Ncrn78WE0ItCxrYWO0D');
CREATE TABLE "tickets_pushsubscription" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "digest" varchar(64) NOT NULL UNIQUE, "endpoint" text NOT NULL, "p256dh" text NOT NULL, "auth" text NOT NULL, "device" varchar(100) NOT NULL, "created_at" datetime NOT NULL);
INSERT INTO "tickets_pushsubscription" VALUES(1,'sample','gAAAAABrNijZ_VcEz_NlYHno4sVvs5iSjouWRkzJcik8-0zD6EKfWQyPI2TACUSnMhw8b0jLKY8GsxNYJzkCz925YnwpjwFN5Q==','Sample text, l''été','gAAAAABrNijZ4pf29MQ-CStpMqZU1MrSYFnUptgNMahdDgPmNTy8Id991vy0bvw5JLVaeMwU-0p6PSZGjjR6wivk3apHomyEqQ==','sample','2026-12-31 10:05:13.896565');
CREATE TABLE "tickets_recipetrial" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "by_agent" bool NOT NULL, "state" varchar(10) NOT NULL, "fingerprint" varchar(64) NOT NULL, "setup" text NOT NULL, "gates" text NOT NULL, "test_command" text NOT NULL, "reasoning" text NOT NULL, "summary" text NOT NULL, "notes" text NOT NULL, "output" text NOT NULL, "output_dropped" bigint unsigned NOT NULL CHECK ("output_dropped" >= 0), "changed_at" datetime NOT NULL, "project_id" bigint NOT NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "hosts" text NOT NULL, "learns" bool NOT NULL);
INSERT INTO "tickets_recipetrial" VALUES(1,0,'running','sample','Sample text, l''été','Sample text, l''été','Sample text, l''été','Sample text, l''été','Sample text, l''été','Sample text, l''été','Sample text, l''été',0,'2026-12-31 10:05:13.906721',1,'Sample text, l''été',0);
CREATE TABLE "tickets_refusedhost" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "host" varchar(253) NOT NULL, "port" integer unsigned NOT NULL CHECK ("port" >= 0), "address" varchar(45) NOT NULL, "project_id" bigint NOT NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "ticket_id" bigint NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_refusedhost" VALUES(1,'sample',7,'sample',1,1);
CREATE TABLE "tickets_review" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "content" varchar(64) NOT NULL, "verdict" varchar(20) NOT NULL, "findings" text NOT NULL, "created_at" datetime NOT NULL, "pull_id" bigint NOT NULL REFERENCES "tickets_pullrequest" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_review" VALUES(1,'a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4','approve','','2026-12-31 10:05:13.601040',1);
CREATE TABLE "tickets_reworkedfile" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "path" text NOT NULL, "old_path" text NOT NULL, "added" integer unsigned NOT NULL CHECK ("added" >= 0), "removed" integer unsigned NOT NULL CHECK ("removed" >= 0), "patch" text NOT NULL, "pull_id" bigint NOT NULL REFERENCES "tickets_pullrequest" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_reworkedfile" VALUES(1,'Sample text, l''été','Sample text, l''été',7,7,'Sample text, l''été',1);
CREATE TABLE "tickets_seat" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "head" varchar(64) NOT NULL, "fork" varchar(64) NOT NULL, "onto" varchar(64) NOT NULL, "commit" varchar(64) NOT NULL, "rider_id" bigint NOT NULL REFERENCES "tickets_pullrequest" ("id") DEFERRABLE INITIALLY DEFERRED, "train_id" bigint NOT NULL REFERENCES "tickets_pullrequest" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_seat" VALUES(1,'sample','sample','sample','sample',1,1);
CREATE TABLE "tickets_sprint" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "key" char(32) NOT NULL, "tried_at" datetime NULL, "look_since" datetime NULL, "name" varchar(100) NOT NULL, "cap_usd" real NULL, "capped_at" datetime NULL, "started_at" datetime NOT NULL, "ended_at" datetime NULL, "ending" text NOT NULL, "facts" text NOT NULL, "tries" smallint unsigned NOT NULL CHECK ("tries" >= 0), "advised" bool NOT NULL, "problem" text NOT NULL, "project_id" bigint NOT NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "issue_id" bigint NULL UNIQUE REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_sprint" VALUES(1,'f44705e0a4494b6480d41c78e0054cb9',NULL,NULL,'Search',25.0,NULL,'2026-12-31 05:05:13.832822',NULL,'','',0,0,'',1,NULL);
INSERT INTO "tickets_sprint" VALUES(2,'896f8b6d40e445dd981b67776ac7f7b0',NULL,NULL,'Returns',5.0,'2026-12-31 10:05:13.840908','2026-12-31 05:05:13.840931',NULL,'','',0,0,'',1,NULL);
INSERT INTO "tickets_sprint" VALUES(3,'1e43680e4183420d824760914e6f6ecb',NULL,NULL,'Invoices',NULL,NULL,'2026-12-31 05:05:13.844936','2026-12-31 10:05:13.844914','The owner ended it.','',0,1,'',1,79);
CREATE TABLE "tickets_sprint_left_out" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "sprint_id" bigint NOT NULL REFERENCES "tickets_sprint" ("id") DEFERRABLE INITIALLY DEFERRED, "ticket_id" bigint NOT NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_sprint_left_out" VALUES(1,1,74);
CREATE TABLE "tickets_sprint_tickets" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "sprint_id" bigint NOT NULL REFERENCES "tickets_sprint" ("id") DEFERRABLE INITIALLY DEFERRED, "ticket_id" bigint NOT NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_sprint_tickets" VALUES(1,1,71);
INSERT INTO "tickets_sprint_tickets" VALUES(2,1,72);
INSERT INTO "tickets_sprint_tickets" VALUES(3,1,73);
INSERT INTO "tickets_sprint_tickets" VALUES(4,2,75);
INSERT INTO "tickets_sprint_tickets" VALUES(5,2,76);
INSERT INTO "tickets_sprint_tickets" VALUES(6,3,77);
INSERT INTO "tickets_sprint_tickets" VALUES(7,3,78);
CREATE TABLE "tickets_ticket" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "dev_attempts" smallint unsigned NOT NULL CHECK ("dev_attempts" >= 0), "gate_fixes" smallint unsigned NOT NULL CHECK ("gate_fixes" >= 0), "review_rounds" smallint unsigned NOT NULL CHECK ("review_rounds" >= 0), "conflict_fixes" smallint unsigned NOT NULL CHECK ("conflict_fixes" >= 0), "resumes" smallint unsigned NOT NULL CHECK ("resumes" >= 0), "ticket_runs" smallint unsigned NOT NULL CHECK ("ticket_runs" >= 0), "ticket_usd" real NOT NULL, "kind" varchar(20) NOT NULL, "number" integer unsigned NOT NULL CHECK ("number" >= 0), "title" varchar(255) NOT NULL, "body" text NOT NULL, "priority" smallint NOT NULL, "status" varchar(20) NOT NULL, "mode" varchar(20) NOT NULL, "reason" text NOT NULL, "changed_at" datetime NOT NULL, "started_at" datetime NULL, "url" text NOT NULL, "author" varchar(255) NOT NULL, "labels" text NOT NULL, "issue_open" bool NOT NULL, "text_digest" varchar(64) NOT NULL, "last_labelling" varchar(100) NOT NULL, "refused_labelling" varchar(100) NOT NULL, "board_move" varchar(100) NOT NULL, "board_verdict" varchar(10) NOT NULL, "depends_on" text NOT NULL, "waived" text NOT NULL, "order_is_read" bool NOT NULL, "dead_end" text NOT NULL, "slot" smallint unsigned NULL CHECK ("slot" >= 0), "has_work" bool NOT NULL, "taken_over" bool NOT NULL, "stage" varchar(10) NOT NULL, "repair" varchar(10) NOT NULL, "feedback" text NOT NULL, "setback" text NOT NULL, "conflicts" text NOT NULL, "session" varchar(36) NOT NULL, "before_docs" varchar(64) NOT NULL, "documented" text NOT NULL, "commit_message" text NOT NULL, "pr_body" text NOT NULL, "known_tip" varchar(64) NOT NULL, "pushing" varchar(64) NOT NULL, "proof" varchar(10) NOT NULL, "proof_detail" text NOT NULL, "coverage" real NULL, "evidence_tree" varchar(64) NOT NULL, "fixes_base" bool NOT NULL, "awaits_base" bool NOT NULL, "reverting" bool NOT NULL, "cause" varchar(10) NOT NULL, "options" text NOT NULL, "triage_at" datetime NULL, "triage_trigger" text NOT NULL, "triage_passes" smallint unsigned NOT NULL CHECK ("triage_passes" >= 0), "triage_granted" bool NOT NULL, "not_before" datetime NULL, "error" text NOT NULL, "failed_step" varchar(20) NOT NULL, "failures" integer unsigned NOT NULL CHECK ("failures" >= 0), "faults" integer unsigned NOT NULL CHECK ("faults" >= 0), "dev_attempts_used" smallint unsigned NOT NULL CHECK ("dev_attempts_used" >= 0), "gate_fixes_used" smallint unsigned NOT NULL CHECK ("gate_fixes_used" >= 0), "review_rounds_used" smallint unsigned NOT NULL CHECK ("review_rounds_used" >= 0), "conflict_fixes_used" smallint unsigned NOT NULL CHECK ("conflict_fixes_used" >= 0), "resumes_used" smallint unsigned NOT NULL CHECK ("resumes_used" >= 0), "ticket_runs_used" smallint unsigned NOT NULL CHECK ("ticket_runs_used" >= 0), "ticket_usd_used" real NOT NULL, "spend_usd" real NOT NULL, "project_id" bigint NOT NULL REFERENCES "tickets_project" ("id") DEFERRABLE INITIALLY DEFERRED, "worker_id" bigint NULL REFERENCES "tickets_worker" ("id") DEFERRABLE INITIALLY DEFERRED, "conflicted_tree" varchar(64) NOT NULL, "fork" varchar(64) NOT NULL, "handed_back" bool NOT NULL, "last_note_shown" bigint unsigned NOT NULL CHECK ("last_note_shown" >= 0), "person_asked" bool NOT NULL, "unresolved" text NOT NULL, "next_fork" varchar(64) NOT NULL, "owners_commits" text NOT NULL, "reason_before_wait" text NOT NULL, "own_branch" varchar(255) NOT NULL, "base_waits" smallint unsigned NOT NULL CHECK ("base_waits" >= 0), "branch_found" varchar(64) NOT NULL, "own_budgets" text NOT NULL, "undo_failed" bool NOT NULL, "model" varchar(100) NOT NULL, "plan" text NOT NULL, "plan_first" bool NOT NULL, "planning" bool NOT NULL, "pull_labellings" text NOT NULL, "unposted_reply" text NOT NULL, "waits_for_id" bigint NULL REFERENCES "tickets_ticket" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_ticket" VALUES(1,3,2,4,2,3,30,20.0,'issue',1,'Remember the cart across devices','',0,'merged','','Merged.','2026-12-31 08:05:13.268895','2026-12-31 07:51:34.671000','','','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,6.31589733461248137302e-01,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(2,3,2,4,2,3,30,20.0,'issue',1,'Paginate the order history','',0,'merged','','Merged.','2026-12-31 05:05:13.276594','2026-12-31 04:36:24.780175','','','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,1.70741860696979763645e+00,2,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(61,3,2,4,2,3,30,20.0,'issue',31,'Add shipping, free from $50','## Goal

The total includes shipping, so that checkout holds no surprise.

## Acceptance criteria

- Shipping costs $4.90
- It is free from $50
',0,'awaiting_approval','','Green and approved by the reviewer. Approve it, or send it back.','2026-12-31 09:41:13.596338','2026-12-31 10:05:13.598092','https://git.example.com/acme/shop/issues/31','','',1,'','','','','','','',0,'',NULL,1,0,'','','','','','','','','','`total` now adds $4.90 of shipping below $50. Tests cover both sides of the threshold.','','','proven','The new tests fail on the base''s code, and pass with the change.',96.0,'a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,1,1,0,0,0,3,1.42,1.42,1,1,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(62,3,2,4,2,3,30,20.0,'issue',32,'Add sales tax','',0,'blocked','','Tax at 8.25% often leaves a fraction of a cent. How should I round it?','2026-12-31 09:56:13.609967','2026-12-31 10:05:13.610445','','','',1,'','','','','','','',0,'',NULL,0,0,'agent','','','','','','','','','','','','','',NULL,'',0,0,0,'question','To the nearest cent
Always down',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(63,3,2,4,2,3,30,20.0,'issue',33,'Resize product images','',0,'blocked','','dev_attempts (3) is spent. The gate `make test` failed.

FAILED tests/test_images.py::test_thumbnails_keep_their_ratio - AssertionError: 1.5 != 1.33
1 failed, 212 passed','2026-12-31 10:05:13.611938','2026-12-31 10:05:13.611796','','','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'attempts','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(64,3,2,4,2,3,30,20.0,'issue',34,'Export orders as CSV','## Goal

The total includes shipping, so that checkout holds no surprise.

## Acceptance criteria

- Shipping costs $4.90
- It is free from $50
',0,'in_progress','new','The agent is at work.','2026-12-31 10:01:13.612533','2026-12-31 10:05:13.612936','','','',1,'','','','','','','',0,'',1,1,0,'agent','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,1,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(65,3,2,4,2,3,30,20.0,'issue',35,'Accept discount codes','## Goal

The total includes shipping, so that checkout holds no surprise.

## Acceptance criteria

- Shipping costs $4.90
- It is free from $50
',0,'in_progress','armed-fix-ci','Running the gates.','2026-12-31 10:04:13.615538','2026-12-31 10:05:13.615955','','','',1,'','','','','','','',0,'',2,1,0,'gates','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,1,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(66,3,2,4,2,3,30,20.0,'issue',36,'Email a receipt','',0,'in_review','','Waiting for CI: test has not finished.','2026-12-31 10:05:13.630039','2026-12-31 10:05:13.628855','','','',1,'','','','','','','',0,'',3,1,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,1,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(67,3,2,4,2,3,30,20.0,'issue',37,'Show stock levels','',2,'ready','','Waiting for a free worker.','2026-12-31 10:05:13.632418','2026-12-31 10:05:13.632280','','','',1,'','','','','','','',0,'',NULL,0,0,'prepare','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(68,3,2,4,2,3,30,20.0,'issue',38,'Translate the checkout into French','',0,'backlog','','Nobody has started it.','2026-12-31 10:05:13.633760',NULL,'','','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(69,3,2,4,2,3,30,20.0,'issue',39,'Where is total used?','',0,'blocked','','`total` is defined in `shop/cart.py`. The checkout and the receipt call it.','2026-12-31 10:02:13.636904','2026-12-31 10:05:13.637337','','','',1,'','','','','','','',0,'',NULL,0,0,'prepare','','','','','','','','','','','','','',NULL,'',0,0,0,'answer','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(70,3,2,4,2,3,30,20.0,'issue',40,'Add gift cards','',0,'blocked','','1. Add a `GiftCard` model, with a balance in cents.
2. Take it off in `total`, after shipping.
3. Test both.','2026-12-31 10:02:13.636904','2026-12-31 10:05:13.638497','','','',1,'','','','','','','',0,'',NULL,0,0,'prepare','','','','','','','','','','','','','',NULL,'',0,0,0,'plan','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,1,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(71,3,2,4,2,3,30,20.0,'issue',41,'Index the catalogue','',0,'merged','','It waits.','2026-11-21 05:05:13.832727','2026-12-31 10:05:13.834013','','','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(72,3,2,4,2,3,30,20.0,'issue',42,'Rank by stock','',0,'merged','','It waits.','2026-11-21 05:05:13.832727','2026-12-31 10:05:13.836082','','','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(73,3,2,4,2,3,30,20.0,'issue',43,'Suggest spellings','',0,'ready','','It waits.','2026-11-21 05:05:13.832727','2026-12-31 10:05:13.837896','','','',1,'','','','','','','',0,'',NULL,0,0,'prepare','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(74,3,2,4,2,3,30,20.0,'issue',44,'Search by colour','',0,'backlog','','It waits.','2026-12-31 10:05:13.839962',NULL,'','visitor','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(75,3,2,4,2,3,30,20.0,'issue',45,'Print a label','',0,'merged','','It waits.','2026-11-21 05:05:13.840912','2026-12-31 10:05:13.841740','','','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(76,3,2,4,2,3,30,20.0,'issue',46,'Refund on arrival','',0,'ready','','It waits.','2026-11-21 05:05:13.840912','2026-12-31 10:05:13.843557','','','',1,'','','','','','','',0,'',NULL,0,0,'prepare','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(77,3,2,4,2,3,30,20.0,'issue',47,'Number the invoices','',0,'merged','','It waits.','2026-11-21 05:05:13.844919','2026-12-31 10:05:13.845724','','','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(78,3,2,4,2,3,30,20.0,'issue',48,'Send them as PDF','',0,'ready','','It waits.','2026-11-21 05:05:13.844919','2026-12-31 10:05:13.847521','','','',1,'','','','','','','',0,'',NULL,0,0,'prepare','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(79,3,2,4,2,3,30,20.0,'issue',49,'Retrospective: Invoices','',0,'backlog','','It waits.','2026-12-31 10:05:13.849547',NULL,'https://git.example.com/i/9','','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
INSERT INTO "tickets_ticket" VALUES(80,3,2,4,2,3,30,20.0,'dependency',50,'chore(deps): bump pillow from 4.2.1 to 5.0.0','',0,'awaiting_approval','','It needs you. 4.2.1 to 5.0.0 is a major update.','2026-12-31 10:00:13.851657','2026-12-31 10:05:13.852076','','renovate[bot]','',1,'','','','','','','',0,'',NULL,0,0,'','','','','','','','','','','','','','',NULL,'',0,0,0,'','',NULL,'',0,0,NULL,'','',0,0,0,0,0,0,0,0,0.0,0.0,1,NULL,'','',0,0,0,'','','','','',0,'','',0,'','',0,0,'','',NULL);
CREATE TABLE "tickets_transcriptstep" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "kind" varchar(10) NOT NULL, "text" text NOT NULL, "run_id" bigint NOT NULL REFERENCES "tickets_agentrun" ("id") DEFERRABLE INITIALLY DEFERRED);
INSERT INTO "tickets_transcriptstep" VALUES(1,'said','I''ll start with a failing test for the **empty** export.',80);
INSERT INTO "tickets_transcriptstep" VALUES(2,'tool','Read: shop/orders.py',80);
INSERT INTO "tickets_transcriptstep" VALUES(3,'result','import csv

def export(orders):
    ...',80);
INSERT INTO "tickets_transcriptstep" VALUES(4,'tool','Bash: pytest -q tests/test_orders.py',80);
INSERT INTO "tickets_transcriptstep" VALUES(5,'result','1 failed, 12 passed in 0.41s',80);
INSERT INTO "tickets_transcriptstep" VALUES(6,'notice','The API is overloaded. Retrying.',80);
INSERT INTO "tickets_transcriptstep" VALUES(7,'said','The header is missing when there are no orders. Fixing `export`.',80);
INSERT INTO "tickets_transcriptstep" VALUES(8,'tool','Edit: shop/orders.py',80);
CREATE TABLE "tickets_worker" ("id" integer NOT NULL PRIMARY KEY AUTOINCREMENT, "name" varchar(50) NOT NULL UNIQUE, "slots" smallint unsigned NOT NULL CHECK ("slots" >= 0), "host" text NOT NULL, "home" text NOT NULL, "home_id" varchar(32) NOT NULL, "public_key" text NOT NULL, "sealed_key" text NOT NULL, "serving" bool NOT NULL, "beat_at" datetime NULL, "steady_since" datetime NULL, "lost" bool NOT NULL, "sandbox_problem" text NOT NULL, "ticked_at" datetime NULL, "wake_at" datetime NULL, "tick_asked_at" datetime NULL, "tidy_at" datetime NOT NULL);
INSERT INTO "tickets_worker" VALUES(1,'main',6,'','','','','',0,NULL,NULL,0,'',NULL,NULL,NULL,'2026-12-31 10:05:13.597173');
CREATE UNIQUE INDEX "auth_group_permissions_group_id_permission_id_0cd325b0_uniq" ON "auth_group_permissions" ("group_id", "permission_id");
CREATE INDEX "auth_group_permissions_group_id_b120cbf9" ON "auth_group_permissions" ("group_id");
CREATE INDEX "auth_group_permissions_permission_id_84c5c92e" ON "auth_group_permissions" ("permission_id");
CREATE UNIQUE INDEX "auth_user_groups_user_id_group_id_94350c0c_uniq" ON "auth_user_groups" ("user_id", "group_id");
CREATE INDEX "auth_user_groups_user_id_6a12ed8b" ON "auth_user_groups" ("user_id");
CREATE INDEX "auth_user_groups_group_id_97559544" ON "auth_user_groups" ("group_id");
CREATE UNIQUE INDEX "auth_user_user_permissions_user_id_permission_id_14a6b632_uniq" ON "auth_user_user_permissions" ("user_id", "permission_id");
CREATE INDEX "auth_user_user_permissions_user_id_a95ead1b" ON "auth_user_user_permissions" ("user_id");
CREATE INDEX "auth_user_user_permissions_permission_id_1fbb5f2c" ON "auth_user_user_permissions" ("permission_id");
CREATE INDEX "django_admin_log_content_type_id_c4bce8eb" ON "django_admin_log" ("content_type_id");
CREATE INDEX "django_admin_log_user_id_c564eba6" ON "django_admin_log" ("user_id");
CREATE UNIQUE INDEX "django_content_type_app_label_model_76bd3d3b_uniq" ON "django_content_type" ("app_label", "model");
CREATE UNIQUE INDEX "auth_permission_content_type_id_codename_01ab375a_uniq" ON "auth_permission" ("content_type_id", "codename");
CREATE INDEX "auth_permission_content_type_id_2f476e4b" ON "auth_permission" ("content_type_id");
CREATE INDEX "axes_accessattempt_user_agent_ad89678b" ON "axes_accessattempt" ("user_agent");
CREATE INDEX "axes_accessattempt_ip_address_10922d9c" ON "axes_accessattempt" ("ip_address");
CREATE INDEX "axes_accessattempt_username_3f2d4ca0" ON "axes_accessattempt" ("username");
CREATE UNIQUE INDEX "axes_accessattempt_username_ip_address_user_agent_8ea22282_uniq" ON "axes_accessattempt" ("username", "ip_address", "user_agent");
CREATE INDEX "axes_accessfailurelog_user_agent_ea145dda" ON "axes_accessfailurelog" ("user_agent");
CREATE INDEX "axes_accessfailurelog_ip_address_2e9f5a7f" ON "axes_accessfailurelog" ("ip_address");
CREATE INDEX "axes_accessfailurelog_username_a8b7e8a4" ON "axes_accessfailurelog" ("username");
CREATE INDEX "axes_accesslog_user_agent_0e659004" ON "axes_accesslog" ("user_agent");
CREATE INDEX "axes_accesslog_ip_address_86b417e5" ON "axes_accesslog" ("ip_address");
CREATE INDEX "axes_accesslog_username_df93064b" ON "axes_accesslog" ("username");
CREATE INDEX "success_index" ON "django_q_task" ("group", "name", "func") WHERE "success";
CREATE INDEX "django_session_expire_date_a5c62663" ON "django_session" ("expire_date");
CREATE INDEX "tickets_notification_destination_6e85bafc" ON "tickets_notification" ("destination");
CREATE INDEX "tickets_notification_due_at_ec93a167" ON "tickets_notification" ("due_at");
CREATE INDEX "tickets_loc_folder_b89c55_idx" ON "tickets_localcomment" ("folder", "number");
CREATE UNIQUE INDEX "one_local_issue_per_number" ON "tickets_localissue" ("folder", "number");
CREATE INDEX "tickets_loc_folder_d03371_idx" ON "tickets_localissue" ("folder", "updated_at");
CREATE UNIQUE INDEX "one_local_pull_per_number" ON "tickets_localpull" ("folder", "number");
CREATE INDEX "tickets_chore_project_id_6a5ca1b7" ON "tickets_chore" ("project_id");
CREATE INDEX "tickets_review_pull_id_69b5c558" ON "tickets_review" ("pull_id");
CREATE INDEX "tickets_criterion_review_id_c6a06ee8" ON "tickets_criterion" ("review_id");
CREATE INDEX "tickets_lesson_sprint_id_3a29487f" ON "tickets_lesson" ("sprint_id");
CREATE INDEX "tickets_sprint_project_id_30688b5d" ON "tickets_sprint" ("project_id");
CREATE UNIQUE INDEX "tickets_sprint_left_out_sprint_id_ticket_id_f310c4b5_uniq" ON "tickets_sprint_left_out" ("sprint_id", "ticket_id");
CREATE INDEX "tickets_sprint_left_out_sprint_id_6d8a16ce" ON "tickets_sprint_left_out" ("sprint_id");
CREATE INDEX "tickets_sprint_left_out_ticket_id_f8fdd5dc" ON "tickets_sprint_left_out" ("ticket_id");
CREATE UNIQUE INDEX "tickets_sprint_tickets_sprint_id_ticket_id_ce9796df_uniq" ON "tickets_sprint_tickets" ("sprint_id", "ticket_id");
CREATE INDEX "tickets_sprint_tickets_sprint_id_9b908447" ON "tickets_sprint_tickets" ("sprint_id");
CREATE INDEX "tickets_sprint_tickets_ticket_id_b3ea94e2" ON "tickets_sprint_tickets" ("ticket_id");
CREATE UNIQUE INDEX "one_chore_per_subject" ON "tickets_chore" ("project_id", "step", "subject");
CREATE INDEX "tickets_eve_new_sta_fcf49d_idx" ON "tickets_event" ("new_status", "created_at", "kind");
CREATE UNIQUE INDEX "one_draft_per_number" ON "tickets_draft" ("plan_id", "number");
CREATE UNIQUE INDEX "one_preflight_per_machine" ON "tickets_preflight" ("worker_id", "project_id");
CREATE INDEX "tickets_job_chore_id_7690e3ca" ON "tickets_job" ("chore_id");
CREATE INDEX "tickets_job_project_id_55b4a059" ON "tickets_job" ("project_id");
CREATE INDEX "tickets_job_pull_id_6f296266" ON "tickets_job" ("pull_id");
CREATE INDEX "tickets_job_ticket_id_398893fe" ON "tickets_job" ("ticket_id");
CREATE INDEX "tickets_job_worker_id_d40aad43" ON "tickets_job" ("worker_id");
CREATE INDEX "tickets_event_project_id_96331879" ON "tickets_event" ("project_id");
CREATE INDEX "tickets_event_ticket_id_c2d3d586" ON "tickets_event" ("ticket_id");
CREATE INDEX "tickets_draft_plan_id_bd3f1705" ON "tickets_draft" ("plan_id");
CREATE UNIQUE INDEX "tickets_draft_depends_on_from_draft_id_to_draft_id_660b1ef5_uniq" ON "tickets_draft_depends_on" ("from_draft_id", "to_draft_id");
CREATE INDEX "tickets_draft_depends_on_from_draft_id_88e00aa2" ON "tickets_draft_depends_on" ("from_draft_id");
CREATE INDEX "tickets_draft_depends_on_to_draft_id_be851ccd" ON "tickets_draft_depends_on" ("to_draft_id");
CREATE INDEX "tickets_agentrun_started_at_c8171548" ON "tickets_agentrun" ("started_at");
CREATE INDEX "tickets_agentrun_job_id_f1088efa" ON "tickets_agentrun" ("job_id");
CREATE INDEX "tickets_agentrun_project_id_bf715336" ON "tickets_agentrun" ("project_id");
CREATE INDEX "tickets_agentrun_ticket_id_035d5356" ON "tickets_agentrun" ("ticket_id");
CREATE INDEX "tickets_transcriptstep_run_id_169e5695" ON "tickets_transcriptstep" ("run_id");
CREATE INDEX "tickets_preflight_project_id_5bdb84de" ON "tickets_preflight" ("project_id");
CREATE INDEX "tickets_preflight_worker_id_4b38d81c" ON "tickets_preflight" ("worker_id");
CREATE INDEX "tickets_pause_project_id_ac7e6c63" ON "tickets_pause" ("project_id");
CREATE INDEX "tickets_pause_worker_id_01714ec7" ON "tickets_pause" ("worker_id");
CREATE INDEX "tickets_changedfile_pull_id_06b1980d" ON "tickets_changedfile" ("pull_id");
CREATE INDEX "tickets_plan_project_id_7a13d770" ON "tickets_plan" ("project_id");
CREATE INDEX "tickets_reworkedfile_pull_id_7a8814c4" ON "tickets_reworkedfile" ("pull_id");
CREATE INDEX "tickets_attachment_ticket_id_00f5c87f" ON "tickets_attachment" ("ticket_id");
CREATE INDEX "tickets_hostwrite_pull_id_168ddc27" ON "tickets_hostwrite" ("pull_id");
CREATE INDEX "tickets_hostwrite_ticket_id_c235f3a5" ON "tickets_hostwrite" ("ticket_id");
CREATE INDEX "tickets_note_ticket_id_d19e6b0b" ON "tickets_note" ("ticket_id");
CREATE UNIQUE INDEX "one_ticket_per_issue" ON "tickets_ticket" ("project_id", "number", "kind");
CREATE UNIQUE INDEX "one_ticket_per_slot" ON "tickets_ticket" ("worker_id", "slot") WHERE "slot" IS NOT NULL;
CREATE INDEX "tickets_ticket_project_id_9d54a0fb" ON "tickets_ticket" ("project_id");
CREATE INDEX "tickets_ticket_worker_id_ae9da506" ON "tickets_ticket" ("worker_id");
CREATE INDEX "tickets_ticket_waits_for_id_8a75b1b0" ON "tickets_ticket" ("waits_for_id");
CREATE INDEX "tickets_tic_number_490323_idx" ON "tickets_ticket" ("number");
CREATE INDEX "tickets_tic_status_27afdb_idx" ON "tickets_ticket" ("status", "changed_at" DESC);
CREATE INDEX "tickets_tic_status_cc0405_idx" ON "tickets_ticket" ("status", "priority" DESC, "number" DESC);
CREATE INDEX "tickets_tic_project_9297d5_idx" ON "tickets_ticket" ("project_id", "status", "changed_at" DESC);
CREATE INDEX "tickets_tic_changed_b8f440_idx" ON "tickets_ticket" ("changed_at" DESC, "status", "project_id", "number", "title");
CREATE INDEX "failed_undos" ON "tickets_ticket" ("undo_failed") WHERE "undo_failed";
CREATE UNIQUE INDEX "one_row_per_pull_request" ON "tickets_pullrequest" ("project_id", "number");
CREATE INDEX "tickets_pullrequest_state_fda5f0d1" ON "tickets_pullrequest" ("state");
CREATE INDEX "tickets_pullrequest_project_id_b91c4a3a" ON "tickets_pullrequest" ("project_id");
CREATE INDEX "tickets_pullrequest_ticket_id_c2ab6554" ON "tickets_pullrequest" ("ticket_id");
CREATE INDEX "tickets_pullrequest_follows_id_ec0d4c3f" ON "tickets_pullrequest" ("follows_id");
CREATE INDEX "tickets_seat_rider_id_06be00b6" ON "tickets_seat" ("rider_id");
CREATE INDEX "tickets_seat_train_id_0e4ee3eb" ON "tickets_seat" ("train_id");
CREATE INDEX "tickets_recipetrial_project_id_af8d7849" ON "tickets_recipetrial" ("project_id");
CREATE INDEX "tickets_refusedhost_project_id_1500958b" ON "tickets_refusedhost" ("project_id");
CREATE INDEX "tickets_refusedhost_ticket_id_27d4ff5d" ON "tickets_refusedhost" ("ticket_id");
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('django_migrations',60);
INSERT INTO "sqlite_sequence" VALUES('django_admin_log',0);
INSERT INTO "sqlite_sequence" VALUES('django_content_type',51);
INSERT INTO "sqlite_sequence" VALUES('auth_permission',204);
INSERT INTO "sqlite_sequence" VALUES('auth_group',0);
INSERT INTO "sqlite_sequence" VALUES('auth_user',0);
INSERT INTO "sqlite_sequence" VALUES('axes_accessattempt',0);
INSERT INTO "sqlite_sequence" VALUES('axes_accesslog',0);
INSERT INTO "sqlite_sequence" VALUES('django_q_schedule',0);
INSERT INTO "sqlite_sequence" VALUES('tickets_sprint',3);
INSERT INTO "sqlite_sequence" VALUES('tickets_changedfile',4);
INSERT INTO "sqlite_sequence" VALUES('tickets_plan',2);
INSERT INTO "sqlite_sequence" VALUES('tickets_reworkedfile',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_hostwrite',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_note',5);
INSERT INTO "sqlite_sequence" VALUES('tickets_ticket',80);
INSERT INTO "sqlite_sequence" VALUES('tickets_pullrequest',3);
INSERT INTO "sqlite_sequence" VALUES('tickets_project',2);
INSERT INTO "sqlite_sequence" VALUES('tickets_recipetrial',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_agentrun',87);
INSERT INTO "sqlite_sequence" VALUES('tickets_event',73);
INSERT INTO "sqlite_sequence" VALUES('tickets_worker',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_review',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_criterion',2);
INSERT INTO "sqlite_sequence" VALUES('tickets_job',2);
INSERT INTO "sqlite_sequence" VALUES('tickets_transcriptstep',8);
INSERT INTO "sqlite_sequence" VALUES('tickets_preferences',1);
INSERT INTO "sqlite_sequence" VALUES('forgeweb_finding',3);
INSERT INTO "sqlite_sequence" VALUES('tickets_draft',3);
INSERT INTO "sqlite_sequence" VALUES('tickets_draft_depends_on',2);
INSERT INTO "sqlite_sequence" VALUES('tickets_sprint_tickets',7);
INSERT INTO "sqlite_sequence" VALUES('tickets_sprint_left_out',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_lesson',3);
INSERT INTO "sqlite_sequence" VALUES('tickets_pushkey',1);
INSERT INTO "sqlite_sequence" VALUES('forgeweb_signinlink',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_attachment',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_localissue',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_localpull',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_localcomment',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_pushsubscription',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_notification',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_brief',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_refusedhost',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_installation',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_preflight',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_chore',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_pause',1);
INSERT INTO "sqlite_sequence" VALUES('tickets_seat',1);
COMMIT;
